#include "pmc/engine/ranks/launcher.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"

namespace pmc {

std::unique_ptr<Ranks> join_mpi(int expected, DeviceRequest& /*request*/) {
  throw Error(
      formatted("{} ranks were started, but this build has no MPI; install libopenmpi-dev and build again", expected));
}

}  // namespace pmc
