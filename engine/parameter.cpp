#include "pmc/engine/parameter.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace pmc {
namespace {

/// Within a row, a file has the taps innermost and a device the columns.
class RowLayout {
 public:
  explicit RowLayout(const Parameter& parameter)
      : rows_(parameter.kind == Parameter::Kind::bias ? std::vector{0} : parameter.rows.positions()),
        columns_(parameter.columns.positions()),
        taps_(static_cast<std::size_t>(parameter.height) * parameter.width),
        stride_(parameter.columns.padded()) {}

  std::size_t rows() const { return rows_.size(); }
  std::span<float> stored_row(std::span<float> stored, std::size_t row) const {
    return stored.subspan(rows_.at(row) * taps_ * stride_, taps_ * stride_);
  }

  /// Calls visit(index in the file's row, index in the stored one) for each weight, in blocks that stay in the cache.
  template <class Visit>
  void each_weight(const Visit& visit) const {
    constexpr std::size_t kBlock = 128;
    for (std::size_t first = 0; first < columns_.size(); first += kBlock) {
      const std::size_t end = std::min(first + kBlock, columns_.size());
      for (std::size_t tap = 0; tap < taps_; ++tap) {
        for (std::size_t column = first; column < end; ++column)
          visit(column * taps_ + tap, tap * stride_ + columns_[column]);
      }
    }
  }

 private:
  std::vector<int> rows_, columns_;
  std::size_t taps_, stride_;
};

}  // namespace

std::size_t Parameter::stored_count() const { return stored_shape().pixels() * columns.padded(); }

std::vector<std::int64_t> Parameter::file_shape() const {
  if (kind == Kind::bias) return {columns.count()};
  if (kind == Kind::matrix) return {rows.count(), columns.count()};
  return {rows.count(), columns.count(), height, width};
}

std::size_t Parameter::count() const {
  std::size_t product = 1;
  for (const std::int64_t extent : file_shape()) product *= extent;
  return product;
}

void Parameter::store_rows(std::size_t first_row, std::span<const float> file_values, std::span<float> stored) const {
  const RowLayout layout(*this);
  const std::size_t length = row_count();
  for (std::size_t row = first_row; !file_values.empty(); ++row, file_values = file_values.subspan(length)) {
    const std::span<float> target = layout.stored_row(stored, row);
    layout.each_weight([&](std::size_t from, std::size_t to) { target[to] = file_values[from]; });
  }
}

std::vector<float> Parameter::to_file(std::vector<float> values) const {
  const RowLayout layout(*this);
  // A row never moves up, so it covers only itself and rows that are done.
  std::vector<float> arranged(row_count());
  for (std::size_t row = 0; row < layout.rows(); ++row) {
    const std::span<const float> source = layout.stored_row(values, row);
    layout.each_weight([&](std::size_t to, std::size_t from) { arranged[to] = source[from]; });
    std::ranges::copy(arranged, &values[row * arranged.size()]);
  }
  values.resize(count());
  return values;
}

std::string slot_name(const std::string& parameter, Slot slot) {
  return parameter + std::array{"", ":rounded", ":mean", ":variance", ":average"}.at(std::to_underlying(slot));
}

}  // namespace pmc
