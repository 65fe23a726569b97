// The kernels that make one pass, with no sum over a whole map. Memory traffic bounds them all.
#include "pmc/kernels/cpu/pointwise.hpp"

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "pmc/kernels/cpu/pointwise.cpp"
#include <hwy/foreach_target.h>

#include "pmc/kernels/cpu/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pmc::kernels::cpu::HWY_NAMESPACE {

void pointwise(const Pointwise& op, const Team& team) {
  fill(team, op.y,
       [op](int, Index pixel, int c) HWY_ATTR { return apply(op.epilogue, load(op.x, pixel, c), pixel, c); });
}

void copy(const Copy& op, const Team& team) {
  fill(team, op.y, [x = op.x](int, Index pixel, int c) HWY_ATTR { return x ? load(x, pixel, c) : zero(); });
}

void multiply(const Multiply& op, const Team& team) {
  each_pixel(team, op.y, [op](int image, Index pixel) HWY_ATTR {
    const Vector factor = splat(op.scale * mask_value(op.mask, op.y, image, pixel));
    const Index source = op.x.area() == 1 ? image : pixel;
    for (int c = 0; c < op.y.c; c += kLanes) store(load(op.x, source, c) * factor, op.y, pixel, c);
  });
}

void channel_affine(const ChannelAffine& op, const Team& team) {
  fill(team, op.y, [op](int, Index pixel, int c) HWY_ATTR {
    return hn::MulAdd(load(op.x, pixel, c), load(op.scale + c), load(op.shift + c));
  });
}

void blend(const Blend& op, const Team& team) {
  fill(team, op.average, [op, rate = *op.rate.at<float>(0)](int, Index pixel, int c) HWY_ATTR {
    const Vector average = load(op.average, pixel, c);
    return hn::MulAdd(load(op.x, pixel, c) - average, splat(rate), average);
  });
}

/// Calls visit(image, row) for each row of `map`, which takes about `floats` of work.
template <class Visit>
void each_row(const Team& team, const View& map, Index floats, const Visit& visit) {
  team.share(Index{map.n} * map.h, floats, [&](Range rows) HWY_ATTR {
    const Visit own = visit;
    for (Index row = rows.first; row < rows.end(); ++row) own(row / map.h, row % map.h);
  });
}

constexpr int kMostSources = Window::kLargest * Window::kLargest;

void pool(const Pool& op, const Team& team) {
  const Index row_floats = op.window.size * op.window.size * op.y.w * op.y.c;
  each_row(team, op.y, row_floats, [op](int image, int row) HWY_ATTR {
    const Window::Span rows = op.window.under(row, op.x.h);
    for (int column = 0; column < op.y.w; ++column) {
      const Window::Span columns = op.window.under(column, op.x.w);
      std::array<const float*, kMostSources> sources{};
      int count = 0;
      for (int i = rows.first; i < rows.end; ++i) {
        for (int j = columns.first; j < columns.end; ++j) sources[count++] = op.x.at<float>(op.x.pixel(image, i, j));
      }
      const float scale = op.kind == Pool::Kind::mean ? 1.0F / count : 1.0F;
      each_vector(op.y.c, [&](auto tag, Index c) HWY_ATTR {
        auto value = hn::LoadU(tag, sources[0] + c);
        for (int k = 1; k < count; ++k) {
          const auto next = hn::LoadU(tag, sources[k] + c);
          value = op.kind == Pool::Kind::maximum ? hn::Max(value, next) : value + next;
        }
        store(value * hn::Set(tag, scale), op.y, op.y.pixel(image, row, column), c);
      });
    }
  });
}

void upsample(const Upsample& op, const Team& team) {
  each_row(team, op.y, op.y.w * op.y.c, [op](int image, int row) HWY_ATTR {
    const Window::Span rows = op.window.over(row, op.x.h);
    for (int column = 0; column < op.y.w; ++column) {
      const Window::Span columns = op.window.over(column, op.x.w);
      std::array<const float*, kMostSources> sources;
      std::array<float, kMostSources> shares;
      int count = 0;
      for (int i = rows.first; i < rows.end; ++i) {
        for (int j = columns.first; j < columns.end; ++j, ++count) {
          sources[count] = op.x.at<float>(op.x.pixel(image, i, j));
          shares[count] = op.divides ? op.window.share<float>(i, j, op.y) : 1.0F;
        }
      }
      each_vector(op.y.c, [&](auto tag, Index c) HWY_ATTR {
        auto sum = hn::Zero(tag);
        for (int k = 0; k < count; ++k) sum = hn::MulAdd(hn::LoadU(tag, sources[k] + c), hn::Set(tag, shares[k]), sum);
        store(sum, op.y, op.y.pixel(image, row, column), c);
      });
    }
  });
}

void max_pool_gradient(const MaxPoolGradient& op, const Team& team) {
  // Where a size is odd, the last row or column belongs to no window.
  if (op.dx.h % 2 != 0 || op.dx.w % 2 != 0) copy({.y = op.dx}, team);
  each_row(team, op.dy, 4 * op.dy.w * op.dy.c, [op](int image, int row) HWY_ATTR {
    for (int column = 0; column < op.dy.w; ++column) {
      const Index corner = op.x.pixel(image, 2 * row, 2 * column);
      const std::array window{corner, corner + 1, corner + op.x.w, corner + op.x.w + 1};
      for (int c = 0; c < op.dy.c; c += kLanes) {
        const Vector largest = hn::Max(hn::Max(load(op.x, window[0], c), load(op.x, window[1], c)),
                                       hn::Max(load(op.x, window[2], c), load(op.x, window[3], c)));
        Vector unclaimed = load(op.dy, op.dy.pixel(image, row, column), c);
        for (const Index target : window) {
          const auto claims = load(op.x, target, c) == largest;
          store(hn::IfThenElseZero(claims, unclaimed), op.dx, target, c);
          unclaimed = hn::IfThenZeroElse(claims, unclaimed);
        }
      }
    }
  });
}

}  // namespace pmc::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pmc::kernels::cpu {

HWY_EXPORT(pointwise);
HWY_EXPORT(copy);
HWY_EXPORT(multiply);
HWY_EXPORT(channel_affine);
HWY_EXPORT(blend);
HWY_EXPORT(pool);
HWY_EXPORT(upsample);
HWY_EXPORT(max_pool_gradient);

void compute(const Pointwise& op, const Team& team) { HWY_DYNAMIC_DISPATCH(pointwise)(op, team); }
void compute(const Copy& op, const Team& team) { HWY_DYNAMIC_DISPATCH(copy)(op, team); }
void compute(const Multiply& op, const Team& team) { HWY_DYNAMIC_DISPATCH(multiply)(op, team); }
void compute(const ChannelAffine& op, const Team& team) { HWY_DYNAMIC_DISPATCH(channel_affine)(op, team); }
void compute(const Blend& op, const Team& team) { HWY_DYNAMIC_DISPATCH(blend)(op, team); }
void compute(const Pool& op, const Team& team) { HWY_DYNAMIC_DISPATCH(pool)(op, team); }
void compute(const Upsample& op, const Team& team) { HWY_DYNAMIC_DISPATCH(upsample)(op, team); }
void compute(const MaxPoolGradient& op, const Team& team) { HWY_DYNAMIC_DISPATCH(max_pool_gradient)(op, team); }

// Faster than its formula, which would find a pixel's sources again for each pack.
void compute(const Reflect& op, const Team& team) {
  team.share(Index{op.y.n} * op.y.h, op.y.w * op.y.c, [&](Range lines) {
    for (Index line = lines.first; line < lines.end(); ++line) {
      const int image = line / op.y.h, row = line % op.y.h;
      for (int column = 0; column < op.y.w; ++column) {
        float* y = op.y.at<float>(line * op.y.w + column);
        std::fill_n(y, op.y.c, 0.0F);
        op.each_source(image, row, column, [&](Index source) {
          const float* x = op.x.at<float>(source);
          for (int c = 0; c < op.y.c; ++c) y[c] += x[c];
        });
      }
    }
  });
}

void compute(const Condition& op, const Team& team) {
  const View& map = op.image;
  team.share(map.pixels(), op.planes.c, [&](Range pixels) {
    for (Index pixel = pixels.first; pixel < pixels.end(); ++pixel) {
      const auto seen = op.read<float>(pixel / map.area(), pixel % map.area() / map.w, pixel % map.w);
      for (int c = 0; c < kPack; ++c) {
        op.image.at<float>(pixel)[c] = seen.image(c);
        op.mask.at<float>(pixel)[c] = seen.mask(c);
      }
      float* planes = op.planes.at<float>(pixel);
      // Of the one-hot planes, only the label's own can be other than zero.
      std::fill_n(planes, op.planes.c, 0.0F);
      for (const int c : {0, 1, 2, kMaskPlane, kFirstLabelPlane + seen.label, kEdgePlane}) {
        if (c < op.planes.c) planes[c] = seen.plane(c, op.use_maps);
      }
      for (Index repeat = pixel + map.pixels(); repeat < op.planes.pixels(); repeat += map.pixels()) {
        std::copy_n(planes, op.planes.c, op.planes.at<float>(repeat));
      }
    }
  });
}

}  // namespace pmc::kernels::cpu
#endif
