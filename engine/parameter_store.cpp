#include "pmc/engine/parameter_store.hpp"

#include <algorithm>

#include "pmc/engine/convert.hpp"
#include "pmc/engine/random.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"

namespace pmc {
namespace {

/// Names and sizes in bytes, in the order in which they are laid out.
std::vector<std::pair<std::string, std::size_t>> arrays_of(const Graph& graph) {
  std::vector<std::pair<std::string, std::size_t>> arrays;
  for (const Slot slot : {Slot::master, Slot::rounded, Slot::mean, Slot::variance, Slot::average}) {
    const std::size_t element = size_of(slot == Slot::rounded ? graph.compute() : graph.wide());
    for (const auto& [name, declared] : graph.parameters()) {
      if (slot == Slot::master || graph.has(slot_name(name, slot)))
        arrays.emplace_back(slot_name(name, slot), declared.stored_count() * element);
    }
  }
  return arrays;
}

}  // namespace

ParameterStore::ParameterStore(Device& device, const Graph& graph, const std::function<void(ParameterStore&)>& load)
    : device_(device),
      compute_(graph.compute()),
      parameters_(graph.parameters()),
      memory_(device.allocate(bytes_for(graph))) {
  std::byte* next = memory_.get();
  for (const auto& [name, bytes] : arrays_of(graph)) {
    bindings_[name] = {next, bytes};
    next += align_up(bytes);
  }
  if (load) load(*this);
}

std::size_t ParameterStore::bytes_for(const Graph& graph) {
  std::size_t total = 0;
  for (const auto& [name, bytes] : arrays_of(graph)) total += align_up(bytes);
  return total;
}

const Parameter& ParameterStore::parameter(const std::string& name, Slot slot) const {
  if (!has(name, slot)) throw Error("there is no parameter " + slot_name(name, slot));
  return parameters_.at(name);
}

void ParameterStore::write(const std::string& name, Slot slot, const std::function<void(std::span<float>)>& fill) {
  const std::size_t count = parameter(name, slot).stored_count();
  if (device_.is_host() && compute_ == DType::f32)
    return fill({reinterpret_cast<float*>(bindings_.at(slot_name(name, slot)).data()), count});

  std::vector<float> stored(count);
  fill(stored);
  const auto upload = [&](Slot target) {
    const std::span<std::byte> memory = bindings_.at(slot_name(name, target));
    if (dtype_of(target) == DType::f32) return device_.upload(memory.data(), std::as_bytes(std::span(stored)));
    std::vector<std::byte> bytes(memory.size());
    encode(stored, dtype_of(target), bytes);
    device_.upload(memory.data(), bytes);
  };
  upload(slot);
  if (slot == Slot::master && has(name, Slot::rounded)) upload(Slot::rounded);
}

void ParameterStore::set(const std::string& name, std::span<const float> values, Slot slot) {
  const Parameter& declared = parameter(name, slot);
  if (values.size() != declared.count()) {
    throw Error(formatted("{} has {} values, but {} were given", name, declared.count(), values.size()));
  }
  write(name, slot, [&](std::span<float> stored) { declared.store_rows(0, values, stored); });
}

void ParameterStore::copy(const std::string& name, const ParameterStore& source, Slot slot) {
  if (source.parameter(name, slot).stored_shape() != parameter(name, Slot::master).stored_shape())
    throw Error(name + " has another shape in the weights that it is copied from");
  write(name, Slot::master, [&](std::span<float> stored) { source.read(name, slot, stored); });
}

std::vector<float> ParameterStore::get(const std::string& name, Slot slot) const {
  return parameter(name, slot).to_file(stored(name, slot));
}

std::vector<float> ParameterStore::stored(const std::string& name, Slot slot) const {
  std::vector<float> values(parameter(name, slot).stored_count());
  read(name, slot, values);
  return values;
}

void ParameterStore::read(const std::string& name, Slot slot, std::span<float> stored) const {
  const std::span<std::byte> memory = bindings_.at(slot_name(name, slot));
  if (dtype_of(slot) == DType::f32) return device_.download(std::as_writable_bytes(stored), memory.data());
  std::vector<std::byte> bytes(memory.size());
  device_.download(bytes, memory.data());
  std::ranges::copy(decode(bytes, dtype_of(slot)), stored.begin());
}

void ParameterStore::broadcast(Ranks& ranks) {
  if (ranks.count() == 1) return;
  for (const auto& [name, memory] : bindings_) {
    std::vector<std::byte> bytes(memory.size());
    if (ranks.leads()) device_.download(bytes, memory.data());
    ranks.broadcast(bytes);
    if (!ranks.leads()) device_.upload(memory.data(), bytes);
  }
}

void ParameterStore::initialize(const std::string& name, std::uint64_t seed) {
  const Parameter& declared = parameter(name, Slot::master);
  write(name, Slot::master, [&](std::span<float> stored) {
    constexpr std::size_t kRowsAtOnce = 8;  // Even, since normals are drawn in pairs.
    const std::size_t length = declared.row_count(), rows = declared.count() / length;
    Random random(seed, name);
    std::vector<float> values;
    for (std::size_t row = 0; row < rows; row += kRowsAtOnce) {
      values.resize(std::min(kRowsAtOnce, rows - row) * length);
      if (declared.deviation > 0) random.fill_normal(values, declared.deviation);
      declared.store_rows(row, values, stored);
    }
  });
}

void ParameterStore::initialize(std::uint64_t seed) {
  for (const auto& [name, declared] : parameters_) initialize(name, seed);
}

}  // namespace pmc
