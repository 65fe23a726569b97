#pragma once

#include <functional>
#include <map>
#include <string>

#include "pmc/kernels/cuda/chooser.hpp"
#include "pmc/kernels/cuda/convolution.hpp"
#include "pmc/kernels/cuda/trial.hpp"

namespace pmc::kernels::cuda {

/// Picks routines on a card, once for each shape and on scratch memory: the fastest candidate that agrees with the
/// unfused path. One that does not is reported to `warn`. A library's plan has run once by the time it is picked, as it
/// must before it is captured.
class Tuner final : public Chooser {
 public:
  /// Names of routines by shape, and under one more key the card and libraries that they were timed with.
  using Choices = std::map<std::string, std::string>;

  /// For the current card.
  Tuner(const Levers& levers, const cudaDeviceProp& card, std::function<void(const std::string&)> warn);

  /// The card and the libraries' versions.
  const std::string& platform() const { return platform_; }

  /// The candidates that the card takes, each of which has run once.
  std::vector<Routine> runnable(const Kernel& kernel);

  /// Of the shapes that were picked for, and those that were adopted.
  const Choices& choices() const { return choices_; }
  /// They are not timed again, but they are checked. Ignores choices that were made on another platform.
  void adopt(const Choices& choices);

  /// The choices that this build has checked on this platform.
  const Choices& proven() const { return proven_; }
  /// Takes what proven() gave in an earlier run of this build. They are neither timed nor checked again.
  void trust(const Choices& choices);

  /// Makes the library handles that calls on `stream` will use. Call it before the stream joins a capture.
  void prepare(cudaStream_t stream);

  /// Frees the memory that timing needs, until the next shape is timed.
  void rest() { flush_ = nullptr; }

 private:
  Routine pick(const Kernel& kernel) override;
  std::vector<Routine> library_routines(const Kernel& convolution) override;

  Routine best(const Kernel& kernel, const std::string& shape);
  /// Calls `attempt`. False, with the reason in `refusal_`, if the routine would not run.
  bool runs(const Routine& routine, const std::string& shape, const std::function<void()>& attempt);

  std::function<void(const std::string&)> warn_;
  Shared<cudaStream_t> stream_ = make_stream();
  Cublas cublas_;
  Cudnn cudnn_;
  std::size_t flush_bytes_;
  std::shared_ptr<std::byte> flush_;
  std::string platform_, refusal_;
  Choices choices_, proven_;
  std::map<std::string, Routine> routines_;
};

}  // namespace pmc::kernels::cuda
