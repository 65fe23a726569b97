#include "pmc/engine/shape.hpp"

#include <algorithm>
#include <numeric>

#include "pmc/kernels/format.hpp"

namespace pmc {

Channels::Channels(int count) {
  for (; count > 0; count -= kPack) used_.push_back(static_cast<std::uint8_t>(std::min(count, kPack)));
}

int Channels::count() const { return std::accumulate(used_.begin(), used_.end(), 0); }

std::vector<int> Channels::positions() const {
  std::vector<int> positions;
  for (int position = 0; position < padded(); ++position) {
    if (position % kPack < used_[position / kPack]) positions.push_back(position);
  }
  return positions;
}

Channels Channels::operator+(const Channels& after) const {
  Channels both = *this;
  both.used_.append_range(after.used_);
  return both;
}

Channels Channels::slice(int first, int length) const {
  Channels part;
  part.used_.assign(used_.begin() + first / kPack, used_.begin() + (first + length) / kPack);
  return part;
}

std::string to_string(const Shape& shape) {
  return formatted("[{}, {}, {}, {}]", shape.n, shape.h, shape.w, shape.channels.count());
}

TensorRegion intersect(const TensorRegion& a, const TensorRegion& b) {
  const int first_image = std::max(a.first_image, b.first_image);
  const int first_channel = std::max(a.first_channel, b.first_channel);
  return {first_image, std::min(a.end_image(), b.end_image()) - first_image, first_channel,
          std::min(a.end_channel(), b.end_channel()) - first_channel};
}

}  // namespace pmc
