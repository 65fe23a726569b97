#pragma once

namespace pmc::kernels::cuda {

/// What the back end does for speed, part by part, so that each can be timed, or left out if it is suspect.
struct Levers {
  bool products = true;      ///< Our own convolutions. The next seven need them.
  bool wgmma = true;         ///< Hopper's asynchronous products.
  bool prefetch = true;      ///< A convolution asks for its whole filter as it starts.
  bool injection = true;     ///< A convolution forms the code under the mask as it loads, with no concatenation.
  bool sums = true;          ///< Two data gradients as one product.
  bool followers = true;     ///< Sums over pixels from the convolution that writes them.
  bool side_by_side = true;  ///< Several convolutions in a launch.
  bool updates = true;       ///< Several gradients with their updates in a launch.
  bool overlap = true;       ///< Independent launches on streams of their own.
  bool priority = true;      ///< Launches that nothing waits for give way to the others.
  bool early_launch = true;  ///< See EarlyLaunches.
  bool timing = true;        ///< Candidates are timed. Off, the cost model chooses.
  bool checking = true;      ///< A choice must first agree with the unfused path.
  bool cache = true;         ///< Choices are kept on disk.

  /// All but those that PMC_CUDA_OFF lists, such as "followers,updates". Throws Error for an unknown name.
  static Levers from_environment();
  bool operator==(const Levers&) const = default;
};

}  // namespace pmc::kernels::cuda
