#include "pmc/engine/ranks/launcher.hpp"

#include <charconv>
#include <cstdlib>
#include <cstring>

namespace pmc {

std::unique_ptr<Ranks> join_ranks(DeviceRequest& request) {
  // Set by Open MPI's mpirun, by MPICH's and Intel's, and by srun. Starting MPI without one is slow, and can fail.
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    const char* value = std::getenv(name);
    if (value == nullptr) continue;
    int count = 1;  // Stays so if the value is no number.
    std::from_chars(value, value + std::strlen(value), count);
    if (count > 1) return join_mpi(count, request);
    break;
  }
  return std::make_unique<Ranks>();
}

}  // namespace pmc
