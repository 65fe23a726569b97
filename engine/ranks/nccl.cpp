#include "pmc/engine/ranks/nccl.hpp"

#include <nccl.h>

#include <exception>

#include "pmc/kernels/cuda/runtime.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"

namespace pmc {
namespace {

using Communicator = kernels::cuda::Shared<ncclComm_t>;

void check(ncclResult_t status, std::string_view action) {
  if (status == ncclSuccess) return;
  throw Error(formatted("NCCL cannot {}: {}. Each rank needs a GPU of its own; NCCL_DEBUG=WARN says more", action,
                        ncclGetErrorString(status)));
}

Communicator connect(Ranks& ranks) {
  ncclUniqueId id{};
  if (ranks.leads()) check(ncclGetUniqueId(&id), "start");
  ranks.broadcast(std::as_writable_bytes(std::span(&id, 1)));
  ncclComm_t communicator = nullptr;
  check(ncclCommInitRank(&communicator, ranks.count(), id, ranks.rank()), "connect the ranks");
  return {communicator,
          [](ncclComm_t done) { std::uncaught_exceptions() > 0 ? ncclCommAbort(done) : ncclCommDestroy(done); }};
}

/// NCCL turns the calls of a group into one operation, so a bucket's tensors need not be copied together.
void enqueue(const kernels::AllReduce& op, ncclComm_t communicator, cudaStream_t stream) {
  check(ncclGroupStart(), "start a group");
  for (std::size_t i = 0; i < op.x.size(); ++i) {
    const ncclDataType_t type = op.x[i].dtype == DType::bf16 ? ncclBfloat16 : ncclFloat32;
    check(ncclAllReduce(op.x[i].data, op.y[i].data, op.x[i].elements(), type, ncclAvg, communicator, stream), "sum");
  }
  check(ncclGroupEnd(), "sum");
}

}  // namespace

kernels::Routine nccl_mean(Ranks& ranks) {
  return {.name = "nccl",
          .bind = [communicator = connect(ranks)](const kernels::Kernel& bound, std::byte*) -> kernels::Call {
            return [communicator, op = std::get<kernels::AllReduce>(bound)](void* stream) {
              enqueue(op, communicator.get(), static_cast<cudaStream_t>(stream));
            };
          }};
}

}  // namespace pmc
