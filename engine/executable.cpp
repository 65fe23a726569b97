#include "pmc/engine/executable.hpp"

#include <cstring>

#include "pmc/engine/convert.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"

namespace pmc {
namespace {

std::byte* address_of(const Storage& storage, const Bindings& bindings, std::byte* arena) {
  if (storage.value.role == Role::temporary) return arena + storage.offset;
  const auto found = bindings.find(storage.value.name);
  if (found == bindings.end() || found->second.size() != storage.bytes) {
    throw Error(formatted("{} must be bound to {} bytes", storage.value.name, storage.bytes));
  }
  const std::size_t alignment = kPack * size_of(storage.value.dtype);
  if (reinterpret_cast<std::uintptr_t>(found->second.data()) % alignment != 0) {
    throw Error(formatted("{} must be bound to memory that is aligned to {} bytes", storage.value.name, alignment));
  }
  return found->second.data();
}

kernels::Kernel bound_kernel(const Plan& plan, const Launch& launch, const Bindings& bindings, std::byte* arena) {
  kernels::Kernel kernel = launch.kernel;
  const Operands operands = kernels::operands_of(kernel);
  for (const auto& list : {operands.reads, operands.writes, operands.updates}) {
    for (View* view : list) {
      const auto& [storage, region] = plan.places[view->id];
      const std::int64_t first = view->pixel(region.first_image, 0, 0) * view->stride + region.first_channel;
      view->data = address_of(plan.storages[storage], bindings, arena) + first * size_of(view->dtype);
    }
  }
  return kernel;
}

bool is_finite(Device& device, const View& view) {
  std::vector<std::byte> bytes(((view.pixels() - 1) * view.stride + view.c) * size_of(view.dtype));
  device.download(bytes, static_cast<const std::byte*>(view.data));
  const std::vector<float> values = decode(bytes, view.dtype);
  for (std::int64_t pixel = 0; pixel < view.pixels(); ++pixel) {
    if (!all_finite(std::span(values).subspan(pixel * view.stride, view.c))) return false;
  }
  return true;
}

template <class Wide>
float float_at(const std::byte* address) {
  Wide value;
  std::memcpy(&value, address, sizeof value);
  return static_cast<float>(value);
}

}  // namespace

std::vector<Task> bind_tasks(const Plan& plan, const Bindings& bindings, std::byte* arena) {
  std::vector<Task> tasks;
  for (const Launch& launch : plan.launches) {
    std::byte* workspace = launch.workspace < 0 ? nullptr : arena + plan.storages[launch.workspace].offset;
    tasks.push_back(
        {launch.label, launch.routine.bind(bound_kernel(plan, launch, bindings, arena), workspace), launch.after});
  }
  return tasks;
}

Executable::Executable(Device& device, const Plan& plan, Bindings bindings)
    : device_(device), bindings_(std::move(bindings)), arena_(device.allocate(plan.arena_bytes)) {
  std::size_t bytes = 0;
  for (const Role role : {Role::input, Role::state}) {
    for (const Storage& storage : plan.storages) {
      if (storage.value.role != role || bindings_.contains(storage.value.name)) continue;
      held_[storage.value.name] = {{storage.value, storage.bytes, bytes}, storage.value.shape.channels.positions()};
      bytes += align_up(storage.bytes);
    }
    if (role == Role::input) staged_inputs_.resize(bytes);
  }
  memory_ = device.allocate(bytes);
  for (const auto& [name, storage] : held_) bindings_[name] = {memory_.get() + storage.offset, storage.bytes};
  tasks_ = bind_tasks(plan, bindings_, arena_.get());
  program_ = device.record(tasks_);
}

template <class Visit>
void Executable::Held::each_element(std::size_t given, const Visit& visit) const {
  if (given != count()) {
    throw Error(formatted("{} is {}, but {} values were given", value.name, to_string(value.shape), given));
  }
  const std::size_t element = size_of(value.dtype), stride = bytes / value.shape.pixels();
  std::size_t index = 0;
  for (std::size_t pixel = 0; pixel < bytes; pixel += stride) {
    for (const int position : positions) visit(index++, pixel + position * element);
  }
}

const Executable::Held& Executable::held(std::string_view name, Role role) const {
  const auto found = held_.find(name);
  if (found == held_.end() || found->second.value.role != role) {
    throw Error(formatted("the executable holds no {} named {}", role == Role::input ? "input" : "state", name));
  }
  return found->second;
}

std::span<std::byte> Executable::input_bytes(std::string_view name) {
  const Held& input = held(name, Role::input);
  return std::span(staged_inputs_).subspan(input.offset, input.bytes);
}

void Executable::set_input(std::string_view name, std::span<const float> values) {
  const Held& input = held(name, Role::input);
  const std::span<std::byte> bytes = input_bytes(name);
  input.each_element(values.size(), [&](std::size_t index, std::size_t offset) {
    encode(values.subspan(index, 1), input.value.dtype, bytes.subspan(offset));
  });
}

void Executable::run() {
  if (!staged_inputs_.empty()) device_.upload(memory_.get(), staged_inputs_);
  program_();
}

kernels::Kernel Executable::bound(const Plan& plan, const Launch& launch) const {
  return bound_kernel(plan, launch, bindings_, arena_.get());
}

std::size_t Executable::run_watched(const Plan& plan) {
  device_.upload(memory_.get(), staged_inputs_);
  std::size_t first = tasks_.size();
  // It goes on to the end, since other ranks may be waiting in a later launch.
  for (std::size_t i = 0; i < tasks_.size(); ++i) {
    const std::function<void()> alone = device_.record({{tasks_[i].label, tasks_[i].call}});
    alone();
    device_.synchronize();
    kernels::Kernel kernel = bound(plan, plan.launches[i]);
    const Operands operands = kernels::operands_of(kernel);
    for (const auto& list : {operands.writes, operands.updates}) {
      for (const View* view : list) first = i < first && !is_finite(device_, *view) ? i : first;
    }
  }
  return first;
}

std::span<const std::byte> Executable::state_bytes(std::string_view name) {
  const Held& state = held(name, Role::state);
  if (device_.is_host()) {
    device_.synchronize();
    return {memory_.get() + state.offset, state.bytes};
  }
  staged_state_.resize(state.bytes);
  device_.download(staged_state_, memory_.get() + state.offset);
  return staged_state_;
}

void Executable::read(std::string_view name, std::span<float> values) {
  const Held& state = held(name, Role::state);
  const std::byte* stored = state_bytes(name).data();
  const bool doubles = state.value.dtype == DType::f64;
  state.each_element(values.size(), [&](std::size_t index, std::size_t offset) {
    values[index] = doubles ? float_at<double>(stored + offset) : float_at<float>(stored + offset);
  });
}

std::vector<float> Executable::read(std::string_view name) {
  std::vector<float> values(held(name, Role::state).count());
  read(name, values);
  return values;
}

void Executable::clear(std::string_view name) {
  const Held& state = held(name, Role::state);
  device_.upload(memory_.get() + state.offset, std::vector<std::byte>(state.bytes));
}

}  // namespace pmc
