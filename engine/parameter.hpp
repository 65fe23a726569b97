#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "pmc/engine/shape.hpp"

namespace pmc {

/// A named weight. Files hold it in PyTorch's layout; devices hold it padded, as [rows, height, width, columns].
struct Parameter {
  enum class Kind : std::uint8_t { filter, matrix, bias };

  std::string name;
  Kind kind = Kind::filter;
  Channels rows;  ///< A convolution's outputs, a transposed one's inputs, and none for a bias.
  Channels columns;
  int height = 1, width = 1;  ///< A filter's.
  float deviation = 0;        ///< Of the initial values, which are normal.

  Shape stored_shape() const { return {kind == Kind::bias ? 1 : rows.padded(), height, width, columns}; }
  /// On a device, padding included.
  std::size_t stored_count() const;
  std::vector<std::int64_t> file_shape() const;
  /// In a file.
  std::size_t count() const;

  /// The values of one row in a file. A bias is a single row.
  std::size_t row_count() const { return static_cast<std::size_t>(columns.count()) * height * width; }

  /// Puts whole rows of a file, from `first_row` on, in their places among the stored values, and leaves the padding.
  void store_rows(std::size_t first_row, std::span<const float> file_values, std::span<float> stored) const;
  /// Turns the stored values into a file's, within their own memory.
  std::vector<float> to_file(std::vector<float> values) const;

  bool operator==(const Parameter&) const = default;
};

/// The arrays that a parameter can have on a device.
enum class Slot : std::uint8_t {
  master,    ///< The weight itself, wide.
  rounded,   ///< Its bf16 copy, which convolutions read.
  mean,      ///< Adam's first moment.
  variance,  ///< Adam's second moment.
  average,   ///< A moving average of the weight.
};

/// The name under which one of them is bound.
std::string slot_name(const std::string& parameter, Slot slot);

}  // namespace pmc
