#include <algorithm>
#include <cmath>
#include <cstring>

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/kernels/reference/array.hpp"
#include "pmc/kernels/reference/reference.hpp"
#include "pmc/test/ops/checks.hpp"

namespace pmc::test {
namespace {

using kernels::Kernel;
using Bytes = std::vector<std::byte>;

// Relative to a whole result's norm. Rounding to bf16 errs by up to 2^-8, and a library's result is rounded once more
// by its epilogue. Float32's leaves room for long sums and for Winograd's transforms.
constexpr double kBf16Limit = 0x1p-7, kFloatLimit = 5e-5;
// One wrong element can hide in a norm, so each is also held to this many limits of the largest.
constexpr double kElementLimits = 4;

struct CheckedCall {
  Kernel kernel;
  kernels::Call call;
  std::string routine;

  void operator()(void* stream) const { call(stream); }
};

kernels::Routine checked(kernels::Routine routine) {
  routine.bind = [bind = routine.bind, name = routine.name](const Kernel& bound, std::byte* workspace) {
    return CheckedCall{bound, bind(bound, workspace), name};
  };
  return routine;
}

std::vector<View*> changed_by(const Operands& operands) {
  std::vector<View*> views = operands.writes;
  views.insert(views.end(), operands.updates.begin(), operands.updates.end());
  return views;
}

/// Sets a view's elements in a copy of its memory, leaving what lies between its pixels.
void paint(Bytes& bytes, const View& view, int value) {
  const std::size_t size = size_of(view.dtype);
  for (std::int64_t p = 0; p < view.pixels(); ++p) std::memset(&bytes[p * view.stride * size], value, view.c * size);
}

std::vector<double> values_in(Bytes& bytes, View view) {
  view.data = bytes.data();
  return kernels::reference::Array::load(view).values();
}

class CheckedDevice final : public Device {
 public:
  explicit CheckedDevice(Device& inner) : inner_(inner) {}

  std::string description() const override { return inner_.description(); }
  bool supports(DType compute) const override { return inner_.supports(compute); }
  bool overlaps_tasks() const override { return inner_.overlaps_tasks(); }
  Buffer allocate(std::size_t bytes) override { return inner_.allocate(bytes); }
  void upload(std::byte* to, std::span<const std::byte> from) override { inner_.upload(to, from); }
  void download(std::span<std::byte> to, const std::byte* from) override { inner_.download(to, from); }
  void synchronize() override { inner_.synchronize(); }
  std::size_t peak_bytes() const override { return inner_.peak_bytes(); }

  kernels::Routine choose(const Kernel& kernel) override { return checked(inner_.choose(kernel)); }
  bool merges_launches() const override { return inner_.merges_launches(); }
  std::optional<kernels::Routine> merge(const Kernel& kernel) override {
    const std::optional<kernels::Routine> routine = inner_.merge(kernel);
    return routine ? std::optional(checked(*routine)) : std::nullopt;
  }

  std::function<void()> record(std::vector<Task> tasks) override {
    return [this, tasks = std::move(tasks)] {
      for (const Task& task : tasks) run_checked(task);
    };
  }

 private:
  Bytes fetch(const View& view) {
    Bytes bytes(((view.pixels() - 1) * view.stride + view.c) * size_of(view.dtype));
    download(bytes, static_cast<const std::byte*>(view.data));
    return bytes;
  }

  void run_checked(const Task& task) {
    const auto& call = *task.call.target<CheckedCall>();
    Kernel whole = call.kernel;
    const Operands all = kernels::operands_of(whole);
    for (const View* view : all.writes) {
      Bytes poisoned = fetch(*view);
      paint(poisoned, *view, 0xff);
      upload(static_cast<std::byte*>(view->data), poisoned);
    }
    std::vector<Kernel> on_device = kernels::parts_of(whole), on_host = on_device;
    std::map<const View*, Bytes> copies;
    bool rounds_to_bf16 = false;
    for (Kernel& part : on_host) {
      const Operands operands = kernels::operands_of(part);
      for (const auto& list : {operands.reads, changed_by(operands)}) {
        for (View* view : list) {
          view->data = (copies[view] = fetch(*view)).data();
          rounds_to_bf16 |= view->dtype == DType::bf16;
        }
      }
    }
    inner_.record({{task.label, call.call, {}}})();

    for (std::size_t part = 0; part < on_host.size(); ++part) {
      // A follower is held to the map that the device gave it.
      if (View* map = kernels::followed_map(on_host[part]); map != nullptr && part > 0) {
        map->data = (copies[map] = fetch(*kernels::followed_map(on_device[part]))).data();
      }
      kernels::reference::run(on_host[part]);
      const Operands operands = kernels::operands_of(on_device[part]);
      const std::vector<View*> results = changed_by(operands);
      const std::vector<View*> references = changed_by(kernels::operands_of(on_host[part]));
      for (std::size_t i = 0; i < results.size(); ++i) {
        // Adam's state is wide, but a library hands it a gradient in bf16.
        const bool is_state = i >= operands.writes.size();
        const double limit =
            results[i]->dtype == DType::bf16 || (is_state && rounds_to_bf16) ? kBf16Limit : kFloatLimit;
        const std::string fault = compare(*results[i], copies.at(references[i]), limit, changed_by(all));
        if (fault.empty()) continue;
        throw Error(formatted("{} ({}, {}), result {}: {}", task.label, kernels::name_of(on_device[part]), call.routine,
                              i, fault));
      }
    }
  }

  std::string compare(const View& view, Bytes& expected_bytes, double limit, const std::vector<View*>& all_results) {
    Bytes found_bytes = fetch(view);
    const std::vector<double> found = values_in(found_bytes, view), expected = values_in(expected_bytes, view);
    if (const double error = relative_error(found, expected); error > limit) {
      return formatted("the relative error is {:.2e}, over {:.2e}", error, limit);
    }
    const double largest = std::abs(std::ranges::max(expected, {}, [](double value) { return std::abs(value); }));
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (std::abs(found[i] - expected[i]) > kElementLimits * limit * largest) {
        return formatted("element {} is {}, not {}", i, found[i], expected[i]);
      }
    }
    // Another result may be a neighbouring slice, whose bytes do change.
    if (std::ranges::count_if(all_results, [](const View* other) { return !other->dense(); }) > 1) return {};
    paint(found_bytes, view, 0);
    paint(expected_bytes, view, 0);
    return found_bytes == expected_bytes ? "" : "memory between the pixels of a slice changed";
  }

  Device& inner_;
};

}  // namespace

std::unique_ptr<Device> make_checked_device(Device& inner) { return std::make_unique<CheckedDevice>(inner); }

double relative_error(const std::vector<double>& found, const std::vector<double>& expected) {
  if (found.size() != expected.size()) return INFINITY;
  double difference = 0, norm = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    difference += (found[i] - expected[i]) * (found[i] - expected[i]);
    norm += expected[i] * expected[i];
  }
  const double error = std::sqrt(difference / std::max(norm, 1e-60));
  return std::isnan(error) ? INFINITY : error;
}

}  // namespace pmc::test
