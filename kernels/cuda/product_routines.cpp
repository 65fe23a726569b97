#include "pmc/kernels/cuda/product_routines.hpp"

#include <climits>
#include <cmath>

#include "pmc/kernels/cuda/cost.hpp"
#include "pmc/kernels/cuda/product.hpp"
#include "pmc/kernels/cuda/runtime.hpp"
#include "pmc/kernels/format.hpp"

namespace pmc::kernels::cuda {
namespace {

struct Variant {
  int shape = 0;
  int block_steps = INT_MAX;  ///< A tile with more steps is split.
  bool last_finishes = false;
  bool prefetches = false;
};

MapJob::Term term_of(const View& source, const View& filter, const ConvGeometry& geometry, int phases) {
  const int tap_rows = divide_up(filter.h, phases), tap_columns = divide_up(filter.w, phases);
  return {source,
          filter,
          geometry.pad_h,
          geometry.pad_w,
          Divisor::of(source.c),
          Divisor::of(tap_columns),
          tap_rows * tap_columns * source.c};
}

/// A kernel as the jobs of one launch. Its scratch memory is laid out from the two addresses, which may be null.
class Layout {
 public:
  Layout(const Kernel& kernel, const Variant& variant, std::byte* workspace = nullptr, std::byte* tickets = nullptr)
      : variant_(variant), workspace_{workspace}, tickets_{tickets} {
    for (const Kernel& part : parts_of(kernel)) std::visit([this](const auto& op) { add(op); }, part);
  }

  /// Whether one launch, with at most a follower's second, can do it all.
  bool possible() const { return possible_ && (maps_ == 0 || filters_ + biases_ == 0) && (maps_ <= 1 || !unfinished_); }
  bool has_maps() const { return maps_ > 0; }
  const BlockShape& shape() const {
    return has_maps() ? kMapShapes.at(variant_.shape) : kFilterShapes.at(variant_.shape);
  }
  std::size_t workspace_bytes() const { return workspace_.used; }
  std::size_t ticket_bytes() const { return tickets_.used; }
  int launches() const { return unfinished_ ? 2 : 1; }

  /// Over all tiles.
  double steps() const {
    double sum = 0;
    for (const Partition& partition : partitions_) sum += 1.0 * partition.tiles() * partition.steps;
    return sum;
  }

  /// Such as "mma 32x64 split 4+8".
  std::string name() const {
    std::vector<int> splits;
    splits.reserve(partitions_.size());
    for (const Partition& partition : partitions_) splits.push_back(partition.splits);
    if (splits.empty()) return "biases";
    return formatted("{} {}x{} split {}{}", shape().wgmma ? "wgmma" : "mma", shape().rows, shape().columns,
                     joined(splits, "+"), finishing_bytes_ > 0 ? " finishing" : "");
  }

  double microseconds(double bytes, int multiprocessors) const {
    const double area = shape().rows * shape().columns, edge = shape().rows + shape().columns;
    const double flops = shape().wgmma ? cost::kWgmmaFlops : cost::kMmaFlops;
    const double step = std::max(2 * area * kStepDepth / flops, 2 * edge * kStepDepth / cost::kCacheBytes);
    double longest = 0, meeting = 0;
    for (const Partition& partition : partitions_) {
      longest = std::max<double>(longest, divide_up(partition.steps, partition.splits));
      if (partition.splits == 1) continue;
      meeting = std::max(meeting, cost::kMeeting + partition.splits * area * sizeof(float) / cost::kCacheBytes);
    }
    // Blocks that share a multiprocessor take turns in their main loops, and overlap all that comes before and after.
    const double rounds = std::ceil(1.0 * blocks_ / multiprocessors), waves = std::ceil(rounds / shape().resident);
    const double all_steps = steps() + (cost::kInjectedStep - 1) * injected_steps_;
    const double main_loop = step * std::max(longest, rounds * all_steps / blocks_);
    const double following = has_follower_ ? cost::kFollower * shape().columns / kStepDepth : 0;
    const double around = (waves - 1) * cost::kPrologue + waves * (area / cost::kEpilogueValues + following);
    return launches() * cost::kLaunch + std::max(main_loop + around, bytes / cost::kMemoryBytes) + meeting +
           finishing_bytes_ / cost::kCacheBytes;
  }

  Call bind() const {
    if (!has_maps()) return bind_product(gradient_jobs_, variant_.shape, blocks_);
    std::vector calls{bind_product(map_jobs_, variant_.shape, blocks_)};
    if (unfinished_) calls.push_back(bind_second_launch(map_jobs_.maps[0].follower));
    return in_sequence(std::move(calls));
  }

 private:
  struct Scratch {
    std::byte* start;
    std::size_t used = 0;

    template <class T>
    T* take(std::size_t count) {
      std::byte* address = start != nullptr ? start + used : nullptr;
      used += align_to_256(count * sizeof(T));
      return reinterpret_cast<T*>(address);
    }
  };

  Partition partition(const BlockShape& block, int row_tiles, int columns, int steps) {
    constexpr int kMaxSplits = 64;  // One block adds them up.
    Partition result{row_tiles, divide_up(columns, block.columns), steps,
                     std::min(kMaxSplits, (steps - 1) / variant_.block_steps + 1)};
    if (result.splits > 1) {
      result.partials = workspace_.take<float>(std::size_t{1} * result.blocks() * block.rows * block.columns);
      result.tickets = tickets_.take<unsigned>(result.tiles());
    }
    blocks_ += result.blocks();
    return partitions_.emplace_back(result);
  }

  void place(Tiling& tiling) {
    tiling.totals = workspace_.take<float>(tiling.total_floats());
    tiling.partials = workspace_.take<float>(tiling.partial_floats());
    tiling.tickets = tickets_.take<unsigned>(tiling.ticket_count());
  }

  void add_map(MapJob job) {
    if (maps_ == Merged::kMaxConvolutions) return refuse();
    const BlockShape& block = kMapShapes.at(variant_.shape);
    const int width = divide_up(job.result.w, job.phases), area = divide_up(job.result.h, job.phases) * width;
    job.phase_area = Divisor::of(area);
    job.phase_width = Divisor::of(width);
    job.images_per_tile = std::max(1, block.rows / area);
    job.tiles_per_image = divide_up(area, block.rows);
    job.first_term_steps = divide_up(job.terms[0].depth, kStepDepth);
    const int row_tiles = divide_up(job.result.n, job.images_per_tile) * job.tiles_per_image * job.phases * job.phases;
    job.partition =
        partition(block, row_tiles, job.result.c, job.first_term_steps + divide_up(job.terms[1].depth, kStepDepth));
    if (job.mask) injected_steps_ += 1.0 * job.partition.tiles() * (job.partition.steps - job.first_term_steps);
    job.prefetches = variant_.prefetches;
    map_jobs_.maps[maps_++] = job;
  }

  void add(const Conv& op) {
    const auto& [code, mask] = op.injection;
    add_map({.terms = {term_of(op.x, channels_of(op.filter, 0, op.x.c), op.geometry, 1),
                       code ? term_of(code, channels_of(op.filter, op.x.c, code.c), op.geometry, 1) : MapJob::Term{}},
             .mask = mask,
             .stride = Divisor::of(op.geometry.stride),
             .result = op.y,
             .epilogue = op.epilogue});
  }

  void add(const ConvDataGradient& op) {
    const int stride = op.geometry.stride;
    const auto& [dy, filter, geometry] = op.second;
    add_map({.terms = {term_of(op.dy, op.filter, op.geometry, stride),
                       dy ? term_of(dy, filter, geometry, 1) : MapJob::Term{}},
             .transposed = true,
             .stride = Divisor::of(stride),
             .result = op.dx,
             .epilogue = op.epilogue,
             .phases = stride});
  }

  void add(const ConvWeightGradient& op) {
    if (filters_ == Merged::kMaxGradients || variant_.shape >= std::ssize(kFilterShapes)) return refuse();
    const BlockShape& block = kFilterShapes.at(variant_.shape);
    const View& filter = op.filter_shape();
    const Partition tiles = partition(block, divide_up(filter.n, block.rows), filter.area() * filter.c,
                                      divide_up(static_cast<int>(op.dy.pixels()), kStepDepth));
    gradient_jobs_.filters[filters_++] = {op, Divisor::of(op.dy.w), Divisor::of(op.dy.h), tiles};
    gradient_jobs_.filter_blocks += tiles.blocks();
  }

  void add(const BiasGradient& op) {
    if (biases_ == Merged::kMaxGradients || variant_.shape >= std::ssize(kFilterShapes)) return refuse();
    BiasJob& job = gradient_jobs_.biases[biases_++] = {op, tile_batch(op.dy)};
    place(job.tiling);
    blocks_ += job.blocks();
  }

  void add(const PixelSum& op) { follow(Follower::Kind::pixel_sum, &Follower::pixel_sum, op, 0); }
  void add(const Norm& op) { follow(Follower::Kind::norm, &Follower::norm, op, 2); }
  void add(const NormGradient& op) { follow(Follower::Kind::norm_gradient, &Follower::norm_gradient, op, 3); }
  void add(const Attention& op) { follow(Follower::Kind::attention, &Follower::attention, op, 0); }
  void add(const AttentionGradient& op) {
    follow(Follower::Kind::attention_gradient, &Follower::attention_gradient, op, 0);
  }

  template <class Op>
  void add(const Op& /*op*/) {
    refuse();
  }

  /// `finishing_maps` is how many maps a block moves to finish the op, or 0 if that takes the sums of all channels.
  /// A PixelSum ends with its sums.
  template <class Op>
  void follow(Follower::Kind kind, Op Follower::* slot, const Op& op, int finishing_maps) {
    constexpr int kLargestFinished = 1024;  // Pixels, which one block goes through alone.
    if (maps_ == 0) return refuse();
    MapJob& job = map_jobs_.maps[maps_ - 1];
    const int area = job.phase_area.value, chunk = std::min(area, shape().rows);
    // A chunk must not run on from one phase into the next.
    if (job.phases > 1 && (area % chunk != 0 || area * job.phases * job.phases != op.x.area())) return refuse();
    Follower& follower = job.follower;
    follower.kind = kind;
    std::construct_at(&(follower.*slot), op);
    Tiling& tiling = follower.tiling = {
        .images = op.x.n, .pixels = op.x.area(), .channels = op.x.c, .lanes = Tiling::kMaxLanes, .chunk_pixels = chunk};
    if (variant_.last_finishes && finishing_maps > 0 && tiling.chunks() > 1 && tiling.pixels <= kLargestFinished) {
      tiling.last_finishes = true;
      finishing_bytes_ = std::max(finishing_bytes_, finishing_maps * tiling.pixels * shape().columns * 2);
    }
    place(tiling);
    has_follower_ = true;
    unfinished_ |= kind != Follower::Kind::pixel_sum && (finishing_maps == 0 || !tiling.finishes());
  }

  void refuse() { possible_ = false; }

  Variant variant_;
  Scratch workspace_, tickets_;
  MapJobs map_jobs_;
  GradientJobs gradient_jobs_;
  std::vector<Partition> partitions_;
  int maps_ = 0, filters_ = 0, biases_ = 0, blocks_ = 0, finishing_bytes_ = 0;
  double injected_steps_ = 0;
  bool possible_ = true, has_follower_ = false, unfinished_ = false;
};

/// The kernels count elements in an int, with room to reach past an operand's end.
bool suits_tensor_cores(const Kernel& kernel) {
  for (Kernel& part : parts_of(kernel)) {
    const Operands operands = operands_of(part);
    if (operands.reads.empty() || operands.reads.front()->dtype != DType::bf16) return false;
    for (const auto& views : {operands.reads, operands.writes, operands.updates}) {
      if (std::ranges::any_of(views, [](const View* view) { return view->pixels() * view->stride > INT_MAX / 2; }))
        return false;
    }
  }
  return true;
}

Routine routine_for(const Layout& layout, const Variant& variant, double microseconds) {
  const auto bind = [variant, ticket_bytes = layout.ticket_bytes()](const Kernel& bound, std::byte* workspace) -> Call {
    // Tickets must start at zero, so they cannot live in the workspace.
    const std::shared_ptr<std::byte> tickets = allocate_zeroed(ticket_bytes);
    return [tickets, call = Layout(bound, variant, workspace, tickets.get()).bind()](void* stream) { call(stream); };
  };
  return {layout.name(), layout.workspace_bytes(), layout.launches(), bind, microseconds};
}

}  // namespace

View channels_of(View view, int first, int count) {
  if (view.data != nullptr) view.data = static_cast<std::byte*>(view.data) + first * size_of(view.dtype);
  view.c = count;
  return view;
}

std::vector<Routine> product_routines(const Kernel& kernel, int multiprocessors, const Levers& levers) {
  constexpr double kLeastSteps = 2;
  if (!suits_tensor_cores(kernel)) return {};
  const double bytes = work_of(kernel).bytes;
  std::vector<Routine> routines;
  for (int shape = 0; shape < std::ssize(kMapShapes); ++shape) {
    for (const bool last_finishes : {false, true}) {
      const Layout unsplit(kernel, {.shape = shape, .last_finishes = last_finishes});
      if (!unsplit.possible() || (unsplit.shape().wgmma && !levers.wgmma)) continue;
      // As many blocks as fill this share of the card.
      for (const double share : {1e-4, 0.25, 0.5, 1.0, 2.0, 4.0}) {
        const double steps = std::clamp(std::ceil(unsplit.steps() / (share * multiprocessors)), kLeastSteps, 1e9);
        const Variant variant{shape, static_cast<int>(steps), last_finishes, levers.prefetch};
        const Layout layout(kernel, variant);
        if (std::ranges::count(routines, layout.name(), &Routine::name) > 0) continue;
        routines.push_back(routine_for(layout, variant, layout.microseconds(bytes, multiprocessors)));
      }
    }
  }
  std::ranges::stable_sort(routines, {}, &Routine::microseconds);
  return routines;
}

}  // namespace pmc::kernels::cuda
