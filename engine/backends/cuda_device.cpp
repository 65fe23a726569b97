#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "pmc/engine/backends/cuda_choices.hpp"
#include "pmc/engine/backends/cuda_lanes.hpp"
#include "pmc/engine/device.hpp"
#include "pmc/kernels/cuda/features.hpp"
#include "pmc/kernels/cuda/tuner.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"

namespace pmc {
namespace {

using kernels::cuda::check;
using kernels::cuda::Levers;
using kernels::cuda::make_event;
using kernels::cuda::make_stream;
using kernels::cuda::Shared;

/// A card has at most this many hardware queues, and each lane costs a cuDNN handle.
constexpr int kLanes = 32;
/// Of those, the ones that give way. Among equals a card starts blocks in the order of their launches, so the next link
/// of a chain would wait behind the thousands of blocks of an update.
constexpr int kBackgroundLanes = 8;

using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds kTuningBetweenSaves{500};

std::string cuda_version(int number) { return formatted("{}.{}", number / 1000, number % 1000 / 10); }

int count_cards() {
  int driver = 0, count = 0;
  // With no driver this gives 0, where cudaGetDeviceCount would call the driver too old.
  cudaDriverGetVersion(&driver);
  const cudaError_t status = cudaGetDeviceCount(&count);
  cudaGetLastError();
  if (status == cudaSuccess) return count;
  if (driver == 0 || status == cudaErrorStubLibrary) {
    throw Error("no GPU: there is no NVIDIA driver. Install one, or use --device cpu");
  }
  if (status == cudaErrorNoDevice) {
    throw Error(
        "no GPU: the NVIDIA driver shows no card. Check nvidia-smi and CUDA_VISIBLE_DEVICES, or use --device cpu");
  }
  if (status == cudaErrorInsufficientDriver) {
    throw Error(formatted(
        "the NVIDIA driver is too old: it supports CUDA {}, and this build needs CUDA {}. Update the driver, build "
        "with an older CUDA Toolkit, or use --device cpu",
        cuda_version(driver), CUDART_VERSION / 1000));
  }
  throw Error(formatted("the NVIDIA driver cannot start: {}. Check nvidia-smi, or use --device cpu",
                        cudaGetErrorString(status)));
}

struct Card {
  cudaDeviceProp properties;
  kernels::cuda::Features features;
};

/// Makes the card current, if this build can use it.
Card open_card(int index) {
  const int count = count_cards();
  if (index < 0 || index >= count) {
    throw Error(formatted("there is no GPU cuda:{}: the driver shows {}, numbered from 0", index, count));
  }
  cudaDeviceProp card{};
  check(cudaGetDeviceProperties(&card, index), formatted("describe cuda:{}", index));
  check(cudaSetDevice(index), formatted("open cuda:{} ({})", index, card.name));
  kernels::cuda::Features features;
  const cudaError_t status = compiled_features(features);
  if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction ||
      status == cudaErrorUnsupportedPtxVersion) {
    cudaGetLastError();
    throw Error(
        formatted("this build has no kernels for cuda:{0} ({1}, compute capability {2}.{3}). Configure with "
                  "-DCMAKE_CUDA_ARCHITECTURES={2}{3} and a CUDA Toolkit that knows the card, or use --device cpu",
                  index, card.name, card.major, card.minor));
  }
  check(status, formatted("load kernels on cuda:{} ({})", index, card.name));
  return {card, features};
}

Levers within(Levers levers, const kernels::cuda::Features& features) {
  levers.wgmma &= features.wgmma;
  levers.early_launch &= features.early_launch;
  return levers;
}

std::size_t free_bytes() {
  std::size_t free = 0, total = 0;
  check(cudaMemGetInfo(&free, &total), "measure free memory");
  return free;
}

Shared<cudaStream_t> borrowed(void* stream) {
  return {static_cast<cudaStream_t>(stream), [](cudaStream_t) {}};
}

/// Names what the host does meanwhile, for Nsight.
class ProfiledRange {
 public:
  explicit ProfiledRange(const char* name) { nvtxRangePushA(name); }
  ProfiledRange(const ProfiledRange&) = delete;
  ProfiledRange& operator=(const ProfiledRange&) = delete;
  ~ProfiledRange() { nvtxRangePop(); }
};

/// Uploads pass through a ring of pinned buffers, since only a copy from pinned memory leaves the host free.
/// The host waits only when it is a whole ring ahead of the card.
class UploadRing {
 public:
  UploadRing() {
    void* address = nullptr;
    check(cudaHostAlloc(&address, kSlots * kSlotBytes, cudaHostAllocDefault), "pin host memory");
    pinned_.reset(static_cast<std::byte*>(address), cudaFreeHost);
    for (auto& event : emptied_) event = make_event();
  }

  void send(std::byte* to, std::span<const std::byte> from, cudaStream_t stream) {
    for (std::size_t done = 0; done < from.size(); done += kSlotBytes) {
      const std::size_t slot = sent_++ % kSlots, bytes = std::min(kSlotBytes, from.size() - done);
      std::byte* staged = pinned_.get() + slot * kSlotBytes;
      check(cudaEventSynchronize(emptied_.at(slot).get()), "finish its work");  // At once, if it was never recorded.
      std::copy_n(from.data() + done, bytes, staged);
      check(cudaMemcpyAsync(to + done, staged, bytes, cudaMemcpyHostToDevice, stream), "copy to the card");
      check(cudaEventRecord(emptied_.at(slot).get(), stream), "record an event");
    }
  }

 private:
  static constexpr std::size_t kSlots = 16, kSlotBytes = std::size_t{1} << 20U;

  std::shared_ptr<std::byte> pinned_;
  std::array<Shared<cudaEvent_t>, kSlots> emptied_;
  std::size_t sent_ = 0;
};

class CudaDevice final : public Device {
 public:
  CudaDevice(int index, const CudaOptions& options)
      : warn_(options.warn ? options.warn : [](const std::string&) {}),
        index_(index),
        card_(open_card(index)),
        free_at_start_(free_bytes()),
        least_free_(free_at_start_),
        queue_(options.stream ? borrowed(*options.stream) : make_stream()),
        tuner_(within(Levers::from_environment(), card_.features), card_.properties, warn_) {
    if (tuner_.levers().cache && tuner_.levers().timing) tuner_.trust(file_.load());
  }
  ~CudaDevice() override {
    cudaSetDevice(index_);
    cudaStreamSynchronize(queue_.get());
  }

  std::string description() const override { return formatted("cuda:{} ({})", index_, tuner_.platform()); }
  std::string location() const override { return formatted("cuda:{}", index_); }
  bool supports(DType compute) const override {
    return compute == DType::f32 || (compute == DType::bf16 && card_.features.bf16);
  }
  bool overlaps_tasks() const override { return tuner_.levers().overlap; }

  std::size_t available_bytes() const override {
    activate();
    return free_bytes();
  }
  Buffer allocate(std::size_t bytes) override {
    activate();
    tuner_.rest();
    Buffer buffer = kernels::cuda::allocate_zeroed(bytes);
    note_memory();
    return buffer;
  }

  void upload(std::byte* to, std::span<const std::byte> from) override {
    activate();
    uploads_.send(to, from, queue_.get());
  }

  void download(std::span<std::byte> to, const std::byte* from) override {
    activate();
    if (!to.empty()) {
      check(cudaMemcpyAsync(to.data(), from, to.size(), cudaMemcpyDeviceToHost, queue_.get()), "copy from the card");
    }
    synchronize();
  }

  void synchronize() override {
    activate();
    check(cudaStreamSynchronize(queue_.get()), "finish its work");
  }

  /// How far the card's free memory has fallen since it was opened, so other programs on the card distort it.
  std::size_t peak_bytes() const override {
    activate();
    return free_at_start_ - std::min(least_free_, free_bytes());
  }

  kernels::Routine choose(const kernels::Kernel& kernel) override {
    activate();
    const kernels::Routine routine = tuner_.choose(kernel);
    keep_choices(kTuningBetweenSaves);
    return on_this_card(routine);
  }
  std::vector<kernels::Routine> candidates(const kernels::Kernel& kernel) override {
    activate();
    std::vector<kernels::Routine> routines = tuner_.runnable(kernel);
    for (kernels::Routine& routine : routines) routine = on_this_card(routine);
    return routines;
  }
  bool merges_launches() const override { return true; }
  std::optional<kernels::Routine> merge(const kernels::Kernel& kernel) override {
    activate();
    const std::optional<kernels::Routine> routine = tuner_.merge(kernel);
    keep_choices(kTuningBetweenSaves);
    return routine ? std::optional(on_this_card(*routine)) : std::nullopt;
  }
  Choices choices() const override { return tuner_.choices(); }
  void adopt(const Choices& choices) override { tuner_.adopt(choices); }

  std::function<void()> record(std::vector<Task> tasks) override {
    keep_choices({});
    if (tasks.empty()) return [] {};
    activate();
    const int background = tuner_.levers().priority ? kBackgroundLanes : 0;
    const std::vector<int> lane_of = assign_lanes(tasks, kLanes - background, background);
    const int lanes = std::ranges::max(lane_of) + 1;
    while (std::ssize(lanes_) < lanes) {
      const Shared<cudaStream_t> stream = make_stream(std::ssize(lanes_) >= background);
      tuner_.prepare(stream.get());
      lanes_.push_back(stream);
    }
    std::vector<Shared<cudaEvent_t>> events;
    const Shared<cudaGraphExec_t> graph =
        kernels::cuda::capture(lanes_[0].get(), [&] { enqueue(tasks, lane_of, lanes, background, events); });
    check(cudaGraphUpload(graph.get(), queue_.get()), "upload a graph");
    note_memory();
    // The tasks own what their launches point to, such as tickets.
    return [this, graph, owners = std::move(tasks)] {
      activate();
      const ProfiledRange range(owners.size() == 1 ? owners.front().label.c_str() : "graph");
      check(cudaGraphLaunch(graph.get(), queue_.get()), "launch a graph");
    };
  }

 private:
  /// The current card is a setting of the thread, and another device may have changed it.
  void activate() const { check(cudaSetDevice(index_), "select its card"); }
  kernels::Routine on_this_card(kernels::Routine routine) const {
    routine.bind = [this, bind = std::move(routine.bind)](const kernels::Kernel& bound, std::byte* workspace) {
      activate();
      return bind(bound, workspace);
    };
    return routine;
  }
  /// Saves them unless it has done so within `interval`, so that a program which is stopped loses little tuning.
  void keep_choices(Clock::duration interval) {
    // With a lever off, the choices are not the best ones.
    if (tuner_.levers() != within({}, card_.features) || Clock::now() - saved_ < interval) return;
    file_.save(tuner_.proven());
    saved_ = Clock::now();
  }
  void note_memory() { least_free_ = std::min(least_free_, free_bytes()); }

  /// During a capture on lane 0, each wait for an event becomes an edge of the graph. `events` outlive the capture.
  void enqueue(const std::vector<Task>& tasks, const std::vector<int>& lane_of, int lanes, int background,
               std::vector<Shared<cudaEvent_t>>& events) const {
    const auto mark = [&](int lane) {
      cudaEvent_t event = events.emplace_back(make_event()).get();
      check(cudaEventRecord(event, lanes_[lane].get()), "record an event");
      return event;
    };
    const auto wait = [&](int lane, cudaEvent_t event) {
      check(cudaStreamWaitEvent(lanes_[lane].get(), event, cudaEventWaitDefault), "order two streams");
    };
    cudaEvent_t start = mark(0);
    for (int lane = 1; lane < lanes; ++lane) wait(lane, start);
    std::vector<cudaEvent_t> finished;
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      for (const int earlier : tasks[i].after) {
        if (lane_of[earlier] != lane_of[i]) wait(lane_of[i], finished[earlier]);
      }
      try {
        const ProfiledRange range(tasks[i].label.c_str());
        // Blocks that start early hold their multiprocessors while they wait, which background work must not.
        const kernels::cuda::EarlyLaunches early(tuner_.levers().early_launch && lane_of[i] >= background);
        tasks[i].call(lanes_[lane_of[i]].get());
      } catch (const Error& error) {
        throw Error(formatted("{}: {}", tasks[i].label, error.what()));
      }
      finished.push_back(mark(lane_of[i]));
    }
    for (int lane = 1; lane < lanes; ++lane) wait(0, mark(lane));
  }

  std::function<void(const std::string&)> warn_;
  int index_;
  Card card_;
  std::size_t free_at_start_, least_free_;
  Shared<cudaStream_t> queue_;
  std::vector<Shared<cudaStream_t>> lanes_;  ///< Only ever captured.
  UploadRing uploads_;
  kernels::cuda::Tuner tuner_;
  ChoicesFile file_{tuner_.platform(), warn_};
  Clock::time_point saved_;
};

}  // namespace

std::unique_ptr<Device> make_cuda_device(int index, const CudaOptions& options) {
  return std::make_unique<CudaDevice>(index, options);
}

}  // namespace pmc
