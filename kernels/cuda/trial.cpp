#include "pmc/kernels/cuda/trial.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <map>
#include <random>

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

/// Calls visit(offset, bytes) for each unbroken run of a view's memory.
template <class Visit>
void each_run(const View& view, const Visit& visit) {
  const std::size_t size = size_of(view.dtype);
  if (view.dense()) return visit(0, view.elements() * size);
  for (std::int64_t pixel = 0; pixel < view.pixels(); ++pixel) visit(pixel * view.stride * size, view.c * size);
}

// A bf16 is the upper half of a float.

void fill_random(std::byte* data, const View& view, Range range, std::minstd_rand& random) {
  const std::size_t size = size_of(view.dtype);
  const float scale = (range.high - range.low) / static_cast<float>(std::minstd_rand::max());
  each_run(view, [&](std::size_t offset, std::size_t bytes) {
    for (std::byte* at = data + offset; at != data + offset + bytes; at += size) {
      const float value = range.low + scale * static_cast<float>(random());
      const auto upper = static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(value) >> 16U);
      size == sizeof value ? std::memcpy(at, &value, sizeof value) : std::memcpy(at, &upper, sizeof upper);
    }
  });
}

float value_at(const std::byte* at, DType dtype) {
  if (dtype == DType::f32) return *reinterpret_cast<const float*>(at);
  return std::bit_cast<float>(std::uint32_t{*reinterpret_cast<const std::uint16_t*>(at)} << 16U);
}

/// Empty if two copies of a result differ by no more than `limit` of its norm, nor any element by 4 limits of the
/// largest.
std::string difference(const std::byte* found, const std::byte* expected, const View& view, double limit) {
  const std::size_t size = size_of(view.dtype);
  double error = 0, norm = 0, worst = 0, largest = 0;
  each_run(view, [&](std::size_t offset, std::size_t bytes) {
    for (std::size_t at = offset; at < offset + bytes; at += size) {
      const double wanted = value_at(expected + at, view.dtype), miss = value_at(found + at, view.dtype) - wanted;
      error += miss * miss, norm += wanted * wanted;
      worst = std::max(worst, std::abs(miss)), largest = std::max(largest, std::abs(wanted));
    }
  });
  if (!std::isfinite(error)) return "has a value that is not finite";
  if (error > limit * limit * norm) return formatted("has a relative error of {:.1e}", std::sqrt(error / norm));
  if (worst > 4 * limit * largest)
    return formatted("has an element that is off by {:.1e} of the largest", worst / largest);
  return {};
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
      workspace_(allocate_zeroed(workspace_bytes)) {
  const Operands operands = operands_of(kernel_);
  std::vector<std::pair<View*, std::size_t>> offsets;
  std::size_t bytes = kGapBytes;
  for (const auto* views : {&operands.reads, &operands.writes, &operands.updates}) {
    for (View* view : *views) {
      offsets.emplace_back(view, bytes);
      bytes += align_to_256(view->pixels() * view->stride * size_of(view->dtype)) + kGapBytes;
    }
  }
  memory_ = allocate_zeroed(bytes);
  for (const auto& [view, offset] : offsets) view->data = memory_.get() + offset;
  if (random) {
    start_.assign(bytes, std::byte{0xff});
    std::map<const View*, Range> ranges = special_ranges(kernel_);
    std::minstd_rand numbers;
    for (const auto* views : {&operands.reads, &operands.updates}) {
      for (const View* view : *views) fill_random(&start_[offset_of(*view)], *view, ranges[view], numbers);
    }
    for (const auto* views : {&operands.writes, &operands.updates}) {
      for (const View* view : *views) results_.push_back(*view);
    }
  }
  link_followers(kernel_);
}

Call Trial::run_once(const Routine& routine) const {
  Call call = routine.bind(kernel_, workspace_.get());
  call(stream_);
  check(cudaStreamSynchronize(stream_), "run " + routine.name);
  return call;
}

double Trial::microseconds(const Routine& routine) const {
  constexpr int kCalls = 4, kRounds = 3;
  const Call call = run_once(routine);
  const Shared<cudaGraphExec_t> graph = capture(stream_, [&] {
    for (int i = 0; i < kCalls; ++i) call(stream_);
  });
  std::array<Shared<cudaEvent_t>, kRounds + 1> marks;
  for (auto& mark : marks) mark = make_event(cudaEventDefault);
  // All rounds are queued at once, so that after the first the card does not wait for the host.
  for (int round = 0; round <= kRounds; ++round) {
    if (round > 0) check(cudaGraphLaunch(graph.get(), stream_), "launch a graph");
    check(cudaEventRecord(marks.at(round).get(), stream_), "record an event");
  }
  check(cudaStreamSynchronize(stream_), "run " + routine.name);
  float best = std::numeric_limits<float>::infinity();
  for (int round = 0; round < kRounds; ++round) {
    float elapsed = 0;
    check(cudaEventElapsedTime(&elapsed, marks.at(round).get(), marks.at(round + 1).get()), "read a timing");
    best = std::min(best, elapsed);
  }
  return 1e3 * best / kCalls;
}

Trial::Outcome Trial::outcome(const Routine& routine) const {
  return outcome(routine.bind(kernel_, workspace_.get()), routine.name);
}

Trial::Outcome Trial::outcome(const Call& call, const std::string& name) const {
  Outcome after(start_.size());
  check(cudaMemcpyAsync(memory_.get(), start_.data(), start_.size(), cudaMemcpyHostToDevice, stream_),
        "copy to the card");
  if (workspace_) check(cudaMemsetAsync(workspace_.get(), 0xff, workspace_bytes_, stream_), "set memory");
  call(stream_);
  check(cudaMemcpyAsync(after.data(), memory_.get(), after.size(), cudaMemcpyDeviceToHost, stream_), "run " + name);
  check(cudaStreamSynchronize(stream_), "run " + name);
  return after;
}

std::string Trial::fault(const Routine& routine, const Outcome& expected) const {
  // In bf16 each side errs by up to 2^-8 a rounding, and the unfused path rounds twice. Float32's is for long sums.
  Kernel kernel = kernel_;
  const double limit = operands_of(kernel).reads.front()->dtype == DType::bf16 ? 0x1p-6 : 1e-3;
  const Call call = routine.bind(kernel_, workspace_.get());
  Outcome found = outcome(call, routine.name);
  for (std::size_t i = 0; i < results_.size(); ++i) {
    const std::size_t offset = offset_of(results_[i]);
    const std::string wrong = difference(&found[offset], &expected[offset], results_[i], limit);
    if (!wrong.empty()) return formatted("result {} {}", i, wrong);
  }
  const auto same = [](const Outcome& a, const Outcome& b) { return std::memcmp(a.data(), b.data(), a.size()) == 0; };
  if (!same(outcome(call, routine.name), found)) return "a second run gave other bits";
  for (const View& result : results_) {
    const std::size_t first = offset_of(result);
    each_run(result, [&](std::size_t offset, std::size_t bytes) {
      std::memcpy(&found[first + offset], &start_[first + offset], bytes);
    });
  }
  return same(found, start_) ? "" : "it changed memory outside its results";
}

}  // namespace pmc::kernels::cuda
