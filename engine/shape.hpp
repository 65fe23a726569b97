#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "pmc/kernels/view.hpp"

namespace pmc {

/// A tensor's channels, and where they lie among the padding. Each part of a concatenation keeps its own padding, so
/// that its producer can write it in place: 40, 3 and 16 channels make 59, stored as 64.
class Channels {
 public:
  Channels(int count = 0);

  int count() const;
  int padded() const { return static_cast<int>(used_.size()) * kPack; }
  /// The stored position of each channel.
  std::vector<int> positions() const;

  Channels operator+(const Channels& after) const;
  /// Stored positions `first` to `first + length`, both multiples of kPack.
  Channels slice(int first, int length) const;

  bool operator==(const Channels&) const = default;

 private:
  std::vector<std::uint8_t> used_;  ///< How many channels of each pack are not padding.
};

/// Images, rows, columns and channels, which are innermost.
struct Shape {
  int n = 1, h = 1, w = 1;
  Channels channels;

  std::int64_t pixels() const { return std::int64_t{n} * h * w; }
  bool operator==(const Shape&) const = default;
};

/// Such as "[2, 64, 64, 3]".
std::string to_string(const Shape& shape);

/// A block of a tensor: a range of the batch by a range of stored channels.
struct TensorRegion {
  int first_image = 0, images = 0;
  int first_channel = 0, channels = 0;

  int end_image() const { return first_image + images; }
  int end_channel() const { return first_channel + channels; }
  bool empty() const { return images <= 0 || channels <= 0; }
  /// The same block, of a tensor that holds this one's at `place`.
  TensorRegion inside(const TensorRegion& place) const {
    return {first_image + place.first_image, images, first_channel + place.first_channel, channels};
  }
  /// The same block, counted from the corner of `place`.
  TensorRegion relative_to(const TensorRegion& place) const {
    return {first_image - place.first_image, images, first_channel - place.first_channel, channels};
  }
  bool operator==(const TensorRegion&) const = default;
};

inline TensorRegion whole(const View& view) { return {0, view.n, 0, view.c}; }
TensorRegion intersect(const TensorRegion& a, const TensorRegion& b);

}  // namespace pmc
