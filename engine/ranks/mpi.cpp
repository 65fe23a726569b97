// MPI's default error handler ends the job with a message, so no call's result needs a check.

#include <mpi.h>

#include <algorithm>
#include <exception>
#include <thread>

#include "pmc/engine/ranks/launcher.hpp"
#include "pmc/engine/ranks/nccl.hpp"
#include "pmc/engine/threads.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"

namespace pmc {
namespace {

struct Position {
  int rank = 0, count = 1;

  explicit Position(MPI_Comm group) {
    MPI_Comm_rank(group, &rank);
    MPI_Comm_size(group, &count);
  }
};

Position start_mpi() {
  // Other threads compute and write checkpoints, but only this one calls MPI.
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  return Position(MPI_COMM_WORLD);
}

Position position_on_server() {
  MPI_Comm server = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &server);
  const Position position(server);
  MPI_Comm_free(&server);
  return position;
}

void mean_on_host(const kernels::AllReduce& op, int ranks) {
  for (std::size_t i = 0; i < op.x.size(); ++i) {
    const std::span mean(op.y[i].at<float>(0), op.y[i].elements());
    MPI_Allreduce(op.x[i].data, mean.data(), static_cast<int>(mean.size()), MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    for (float& value : mean) value /= static_cast<float>(ranks);
  }
}

class MpiRanks final : public Ranks {
 public:
  ~MpiRanks() override {
    // Both wait for the other ranks, which know nothing of an exception here.
    if (std::uncaught_exceptions() > 0) return;
    on_cards_ = nullptr;
    MPI_Finalize();
  }

  int rank() const override { return world_.rank; }
  int count() const override { return world_.count; }
  int count_on_host() const override { return on_server_.count; }
  int rank_on_host() const { return on_server_.rank; }

  void sum(std::span<double> values) override {
    MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }

  void broadcast(std::span<std::byte> bytes) override {
    constexpr std::size_t kMostBytes = std::size_t{1} << 30U;  // MPI counts in an int.
    for (std::size_t done = 0; done < bytes.size(); done += kMostBytes) {
      MPI_Bcast(&bytes[done], static_cast<int>(std::min(kMostBytes, bytes.size() - done)), MPI_BYTE, 0, MPI_COMM_WORLD);
    }
  }

  kernels::Routine choose(const kernels::AllReduce& /*op*/, Device& device) override {
    if (device.is_host()) {
      return {.name = "mpi", .bind = [ranks = count()](const kernels::Kernel& bound, std::byte*) -> kernels::Call {
                return [op = std::get<kernels::AllReduce>(bound), ranks](void*) { mean_on_host(op, ranks); };
              }};
    }
    if (!on_cards_) on_cards_ = std::make_unique<kernels::Routine>(nccl_mean(*this));
    return *on_cards_;
  }

 private:
  Position world_ = start_mpi(), on_server_ = position_on_server();
  std::unique_ptr<kernels::Routine> on_cards_;
};

}  // namespace

std::unique_ptr<Ranks> join_mpi(int expected, DeviceRequest& request) {
  auto ranks = std::make_unique<MpiRanks>();
  if (ranks->count() != expected) {
    throw Error(
        formatted("{} ranks were started, but MPI joined {}; use the mpirun of the MPI that pmc was built with, "
                  "or srun --mpi=pmix",
                  expected, ranks->count()));
  }
  request.preferred_card = ranks->rank_on_host();
  if (request.threads == 0) {
    const int share = static_cast<int>(std::thread::hardware_concurrency()) / ranks->count_on_host();
    request.threads = std::clamp(share, 1, default_threads());
  }
  return ranks;
}

}  // namespace pmc
