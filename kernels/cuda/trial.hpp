#pragma once

#include <span>
#include <string>
#include <vector>

#include "pmc/kernels/cuda/runtime.hpp"
#include "pmc/kernels/kernel.hpp"

namespace pmc::kernels::cuda {

/// Points each follower in a bound Merged at the result of the convolution before it.
void link_followers(Kernel& kernel);

/// A kernel bound to memory of its own, so that trying a routine changes nothing that matters.
class Trial {
 public:
  /// A copy, on the card, of all the operands' memory with what lies between them.
  using Outcome = std::shared_ptr<std::byte>;

  /// The operands are random if `random`, and otherwise zeros, which are enough to see that a routine runs.
  Trial(Kernel kernel, std::size_t workspace_bytes, bool random, cudaStream_t stream);

  Call run_once(const Routine& routine) const;
  /// Timed as it will run. That is inside a graph, since most convolutions take the card less time than the host needs
  /// to queue them. And its filters and Adam's state come from memory, since a step's are many times the L2 cache:
  /// `flush` is memory on the card that is written to empty it.
  double microseconds(const Routine& routine, std::span<std::byte> flush);

  /// What a routine makes of the random operands. Its results and its workspace start as NaN.
  Outcome outcome(const Routine& routine) const;
  /// Empty if the routine gives `expected`, to rounding, changes no other byte, and gives the same bits again.
  /// Otherwise, what it did.
  std::string fault(const Routine& routine, const Outcome& expected) const;

 private:
  void run_from_start(const Call& call, const std::string& name) const;
  Outcome snapshot() const;
  bool holds(const Outcome& outcome) const;
  std::string difference(const View& result, const Outcome& expected, double limit) const;
  void download(void* to, const void* from, std::size_t bytes) const;
  /// Where a view lies in a copy of the memory.
  std::byte* within(const Outcome& copy, const View& view) const {
    return copy.get() + (static_cast<std::byte*>(view.data) - memory_.get());
  }

  Kernel kernel_;
  cudaStream_t stream_;
  std::size_t workspace_bytes_, bytes_;
  std::shared_ptr<std::byte> workspace_, memory_, findings_;
  Outcome start_;
  std::vector<View> results_;
  /// The kernel again, each time with weights of its own, which `copies_` hold.
  std::vector<Kernel> rotation_;
  std::vector<Outcome> copies_;
};

}  // namespace pmc::kernels::cuda
