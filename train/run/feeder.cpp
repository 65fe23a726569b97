#include "pmc/train/run/feeder.hpp"

#include <algorithm>
#include <numeric>

#include "pmc/engine/random.hpp"

namespace pmc {

Feeder::Draw Feeder::draw(const Moment& moment, int index) {
  const std::uint64_t stage = moment.phase.stage, position = moment.stage_step * settings_.batch + index;
  if (const std::uint64_t epoch = position / crops_.count(); order_.empty() || epoch != ordered_epoch_) {
    order_.resize(crops_.count());
    std::ranges::iota(order_, 0);
    Random(settings_.seed, "order", {stage, epoch}).shuffle(std::span(order_));
    ordered_epoch_ = epoch;
  }
  return {order_[position % crops_.count()], Random(settings_.seed, "flip", {stage, position}).chance(0.5)};
}

void Feeder::fill(Step& step, const Moment& moment, int rank) {
  const int batch = step.options().batch;
  const std::size_t latent_dim = settings_.config.latent_dim;
  std::vector<float> eps(batch * latent_dim), z(eps.size());
  for (int index = 0; index < batch; ++index) {
    const int item = rank * batch + index;
    const auto [crop, flipped] = draw(moment, item);
    const std::initializer_list<std::uint64_t> place{static_cast<std::uint64_t>(moment.step),
                                                     static_cast<std::uint64_t>(item)};
    Random move(settings_.seed, "shift", place);
    const auto within = [&](int reach) {
      return settings_.shift_crops ? static_cast<int>(move.below(2 * reach + 1)) - reach : 0;
    };
    // Less of a move up or down, since the person fills the crop's height.
    const int size = crops_.size(), right = within(size / 16), down = within(size / 32);
    shift(crops_[crop], size, right, down, step.crop(index));
    if (flipped) mirror(step.crop(index), size);
    Random noise(settings_.seed, "noise", place);
    for (std::vector<float>* codes : {&eps, &z})
      noise.fill_normal(std::span(*codes).subspan(index * latent_dim, latent_dim));
  }
  step.set_noise(eps, z);
}

}  // namespace pmc
