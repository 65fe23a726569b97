#include "pmc/kernels/cuda/trial.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <ranges>

#include "pmc/kernels/cuda/trial_kernels.hpp"
#include "pmc/kernels/format.hpp"

namespace pmc::kernels::cuda {
namespace {

/// Between operands, where a store past the end of one shows.
constexpr std::size_t kGapBytes = 1024;

struct Range {
  float low = -1, high = 1;
};

/// The operands that need other values than [-1, 1] for the results to be well conditioned.
std::map<const View*, Range> special_ranges(const Kernel& kernel) {
  std::map<const View*, Range> ranges;
  const auto weights = [&](const View& view, int terms) {
    const float bound = 1 / std::sqrt(static_cast<float>(std::max(terms, 1)));
    ranges[&view] = {-bound, bound};
  };
  const auto visit = [&](const auto& op) {
    if constexpr (requires { op.update; })
      ranges[&op.update.variance] = ranges[&op.update.coefficients] = {0.25F, 0.75F};
    if constexpr (requires { op.second; }) {
      for (const View* filter : {&op.filter, &op.second.filter}) weights(*filter, filter->area() * filter->n);
    } else if constexpr (requires { op.filter; }) {
      weights(op.filter, op.filter.area() * op.filter.c);
    }
    if constexpr (requires { op.squeeze; }) weights(op.squeeze, op.squeeze.c), weights(op.excite, op.excite.c);
  };
  std::visit(visit, kernel);
  if (const auto* merged = std::get_if<Merged>(&kernel)) {
    for (const Kernel& part : merged->parts) std::visit(visit, part);
  }
  return ranges;
}

/// The operands that a step finds in memory. The rest were written just before, and are still in the L2 cache.
std::vector<View*> weights_of(Kernel& kernel) {
  std::vector<View*> views = operands_of(kernel).updates;
  const auto visit = [&](auto& op) {
    if constexpr (requires { op.filter; }) views.push_back(&op.filter);
    if constexpr (requires { op.second; }) {
      if (op.second.filter) views.push_back(&op.second.filter);
    }
  };
  std::visit(visit, kernel);
  if (auto* merged = std::get_if<Merged>(&kernel)) {
    for (Kernel& part : merged->parts) std::visit(visit, part);
  }
  return views;
}

std::size_t bytes_of(const View& view) { return align_to_256(view.pixels() * view.stride * size_of(view.dtype)); }

void set_bytes(void* to, int value, std::size_t bytes, cudaStream_t stream) {
  if (bytes > 0) check(cudaMemsetAsync(to, value, bytes, stream), "set memory");
}

void copy_bytes(void* to, const void* from, std::size_t bytes, cudaStream_t stream) {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream), "copy on the card");
}

}  // namespace

void link_followers(Kernel& kernel) {
  auto* merged = std::get_if<Merged>(&kernel);
  for (std::size_t i = 1; merged != nullptr && i < merged->parts.size(); ++i) {
    if (View* map = followed_map(merged->parts[i])) map->data = convolved_map(merged->parts[i - 1])->data;
  }
}

Trial::Trial(Kernel kernel, std::size_t workspace_bytes, bool random, cudaStream_t stream)
    : kernel_(std::move(kernel)),
      stream_(stream),
      workspace_bytes_(workspace_bytes),
      bytes_(kGapBytes),
      workspace_(allocate(workspace_bytes)) {
  const Operands operands = operands_of(kernel_);
  std::vector<std::pair<View*, std::size_t>> offsets;
  for (const auto* views : {&operands.reads, &operands.writes, &operands.updates}) {
    for (View* view : *views) {
      offsets.emplace_back(view, bytes_);
      bytes_ += bytes_of(*view) + kGapBytes;
    }
  }
  memory_ = allocate(bytes_);
  set_bytes(memory_.get(), random ? 0xff : 0, bytes_, stream_);
  for (const auto& [view, offset] : offsets) view->data = memory_.get() + offset;
  if (random) {
    std::map<const View*, Range> ranges = special_ranges(kernel_);
    unsigned seed = 0;
    for (const auto* views : {&operands.reads, &operands.updates}) {
      for (const View* view : *views) fill_random(*view, ranges[view].low, ranges[view].high, ++seed, stream_);
    }
    for (const auto* views : {&operands.writes, &operands.updates}) {
      for (const View* view : *views) results_.push_back(*view);
    }
    start_ = snapshot();
    findings_ = allocate(kMaxDeviations * sizeof(Deviation));
  }
  link_followers(kernel_);
}

Call Trial::run_once(const Routine& routine) const {
  Call call = routine.bind(kernel_, workspace_.get());
  call(stream_);
  check(cudaStreamSynchronize(stream_), "run " + routine.name);
  return call;
}

double Trial::microseconds(const Routine& routine, std::span<std::byte> flush) {
  constexpr int kCalls = 4, kRounds = 2;
  while (std::ssize(rotation_) < kCalls) {
    for (View* view : weights_of(rotation_.emplace_back(kernel_))) {
      const Outcome& copy = copies_.emplace_back(allocate(bytes_of(*view)));
      copy_bytes(copy.get(), view->data, bytes_of(*view), stream_);
      view->data = copy.get();
    }
  }
  const auto bind = [&](const Kernel& kernel) { return routine.bind(kernel, workspace_.get()); };
  const auto calls = rotation_ | std::views::transform(bind) | std::ranges::to<std::vector>();
  calls.front()(stream_);  // A library's plan must have run before it is captured.
  const Shared<cudaGraphExec_t> graph = capture(stream_, [&] { in_sequence(calls)(stream_); });
  check(cudaGraphUpload(graph.get(), stream_), "upload a graph");
  std::array<Shared<cudaEvent_t>, 2 * kRounds> marks;
  for (auto& mark : marks) mark = make_event(cudaEventDefault);
  // The card is busy with the flush while the host queues the graph, so it does not wait for the host.
  for (int round = 0; round < kRounds; ++round) {
    set_bytes(flush.data(), 0, flush.size(), stream_);
    check(cudaEventRecord(marks.at(2 * round).get(), stream_), "record an event");
    check(cudaGraphLaunch(graph.get(), stream_), "launch a graph");
    check(cudaEventRecord(marks.at(2 * round + 1).get(), stream_), "record an event");
  }
  check(cudaStreamSynchronize(stream_), "run " + routine.name);
  float best = std::numeric_limits<float>::infinity();
  for (int round = 0; round < kRounds; ++round) {
    float elapsed = 0;
    check(cudaEventElapsedTime(&elapsed, marks.at(2 * round).get(), marks.at(2 * round + 1).get()), "read a timing");
    best = std::min(best, elapsed);
  }
  return 1e3 * best / kCalls;
}

Trial::Outcome Trial::outcome(const Routine& routine) const {
  run_from_start(routine.bind(kernel_, workspace_.get()), routine.name);
  return snapshot();
}

std::string Trial::fault(const Routine& routine, const Outcome& expected) const {
  // In bf16 each side errs by up to 2^-8 a rounding, and the unfused path rounds twice. Float32's is for long sums.
  Kernel kernel = kernel_;
  const double limit = operands_of(kernel).reads.front()->dtype == DType::bf16 ? 0x1p-6 : 1e-3;
  const Call call = routine.bind(kernel_, workspace_.get());
  run_from_start(call, routine.name);
  for (std::size_t i = 0; i < results_.size(); ++i) {
    const std::string wrong = difference(results_[i], expected, limit);
    if (!wrong.empty()) return formatted("result {} {}", i, wrong);
  }
  const Outcome first = snapshot();
  run_from_start(call, routine.name);
  if (!holds(first)) return "a second run gave other bits";
  for (const View& result : results_) {
    const std::size_t size = size_of(result.dtype), pitch = result.stride * size;
    if (result.dense()) {
      copy_bytes(result.data, within(start_, result), result.elements() * size, stream_);
    } else {
      check(cudaMemcpy2DAsync(result.data, pitch, within(start_, result), pitch, result.c * size, result.pixels(),
                              cudaMemcpyDeviceToDevice, stream_),
            "copy on the card");
    }
  }
  return holds(start_) ? "" : "it changed memory outside its results";
}

void Trial::run_from_start(const Call& call, const std::string& name) const {
  copy_bytes(memory_.get(), start_.get(), bytes_, stream_);
  set_bytes(workspace_.get(), 0xff, workspace_bytes_, stream_);
  call(stream_);
  check(cudaStreamSynchronize(stream_), "run " + name);
}

Trial::Outcome Trial::snapshot() const {
  Outcome copy = allocate(bytes_);
  copy_bytes(copy.get(), memory_.get(), bytes_, stream_);
  return copy;
}

bool Trial::holds(const Outcome& outcome) const {
  unsigned differs = 0;
  set_bytes(findings_.get(), 0, sizeof differs, stream_);
  flag_difference(memory_.get(), outcome.get(), bytes_, reinterpret_cast<unsigned*>(findings_.get()), stream_);
  download(&differs, findings_.get(), sizeof differs);
  return differs == 0;
}

/// Empty if a result differs by no more than `limit` of its norm, nor any element by 4 limits of the largest.
std::string Trial::difference(const View& result, const Outcome& expected, double limit) const {
  std::vector<Deviation> parts(
      measure_deviation(result, within(expected, result), reinterpret_cast<Deviation*>(findings_.get()), stream_));
  download(parts.data(), findings_.get(), parts.size() * sizeof(Deviation));
  double error = 0, norm = 0;
  float worst = 0, largest = 0;
  for (const Deviation& part : parts) {
    error += part.squared_error, norm += part.squared_norm;
    worst = std::max(worst, part.worst), largest = std::max(largest, part.largest);
  }
  if (!std::isfinite(error)) return "has a value that is not finite";
  if (error > limit * limit * norm) return formatted("has a relative error of {:.1e}", std::sqrt(error / norm));
  if (worst > 4 * limit * largest)
    return formatted("has an element that is off by {:.1e} of the largest", worst / largest);
  return {};
}

void Trial::download(void* to, const void* from, std::size_t bytes) const {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream_), "copy from the card");
  check(cudaStreamSynchronize(stream_), "copy from the card");
}

}  // namespace pmc::kernels::cuda
