#include "pmc/train/augment/shapes.hpp"

#include <cmath>

#include "pmc/train/image/resize.hpp"

namespace pmc {
namespace {

/// Proportions of standing and walking people: slender, mostly filled, narrow at the head and without a gap.
bool has_human_outline(const Patch& body) {
  const double height = body.box.height, aspect = body.box.width / height, filled = body.area() / body.box.area();
  if (height < 16 || aspect < 0.2 || aspect > 0.6 || filled < 0.35 || filled > 0.8) return false;
  for (int y = 0; y < body.box.height; ++y) {
    const auto width = static_cast<double>(std::ranges::count(body.mask.row(y), 1));
    if (width == 0 || (y < 0.08 * height && width > 0.22 * height)) return false;
  }
  return true;
}

/// Whether what has this id could be in front of `person`. Street furniture has no instances to judge its distance by.
bool may_hide(const Scene& scene, std::uint16_t id, const Box& person) {
  if (is_instance(id)) return scene.frame.region(id)->box.bottom() > person.bottom() - person.height / 20;
  return is_furniture(id) || id == label::kFence || id == label::kGuardRail || has_instances(id);
}

}  // namespace

bool is_well_visible(const Scene& scene, const PersonBox& person) {
  constexpr double kMostDoubtfulOutline = 0.08;
  const Region* const region = is_person(person.instance) ? scene.frame.region(person.instance) : nullptr;
  if (region == nullptr || person.kind != PersonKind::pedestrian || person.visible.height < 0.95 * person.full.height)
    return false;
  const Patch body = patch_of(scene.frame.instances, *region);
  if (!scene.stands_in_view(*region) || !has_human_outline(body)) return false;
  int outline = 0, doubtful = 0;
  body.for_each_pixel([&](int x, int y) {
    // Two pixels out, across the seam that some annotations leave between objects.
    for (const auto [right, down] : {std::array{-2, 0}, {2, 0}, {0, -2}, {0, 2}}) {
      const std::uint16_t id = scene.frame.instances.at(x + right, y + down);
      if (id == region->id) continue;
      ++outline;
      doubtful += may_hide(scene, id, region->box);
    }
  });
  return doubtful <= kMostDoubtfulOutline * outline;
}

Mask scale_mask(const Mask& mask, int height) {
  const int width = std::max(static_cast<int>(std::lround(1.0 * mask.width * height / mask.height)), 1);
  const Image coverage =
      resize(convert_pixels<Rgb>(mask, [](int inside) { return inside != 0 ? Rgb{255} : Rgb{}; }), width, height);
  return Patch{coverage.bounds(), convert_pixels<std::uint8_t>(coverage, [](Rgb pixel) { return pixel.red >= 128; })}
      .trimmed()
      .mask;
}

void ShapeBank::add(std::uint64_t key, Mask shape) {
  shapes_.emplace(key, std::move(shape));
  if (shapes_.size() > kCapacity) shapes_.erase(std::prev(shapes_.end()));
}

std::optional<Mask> ShapeBank::draw(int height, Random& random) const {
  const auto is_large_enough = [&](const auto& entry) { return entry.second.height * kMostEnlargement >= height; };
  const std::size_t count = std::ranges::count_if(shapes_, is_large_enough);
  if (count == 0) return std::nullopt;
  auto drawn = std::ranges::find_if(shapes_, is_large_enough);
  for (std::size_t skip = random.below(count); skip > 0; --skip)
    drawn = std::find_if(++drawn, shapes_.end(), is_large_enough);
  Mask shape = scale_mask(drawn->second, height);
  if (random.chance(0.5)) {
    for (int y = 0; y < shape.height; ++y) std::ranges::reverse(shape.row(y));
  }
  return shape;
}

}  // namespace pmc
