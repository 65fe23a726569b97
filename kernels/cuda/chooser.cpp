#include "pmc/kernels/cuda/chooser.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "pmc/kernels/cuda/convolution.hpp"
#include "pmc/kernels/cuda/cost.hpp"
#include "pmc/kernels/cuda/fused.hpp"
#include "pmc/kernels/cuda/product_routines.hpp"
#include "pmc/kernels/error.hpp"

namespace pmc::kernels::cuda {
namespace {

bool has_two_terms(const Kernel& kernel) {
  const auto* op = std::get_if<ConvDataGradient>(&kernel);
  return op != nullptr && op->second.dy;
}

/// A convolution with an Injection, or the data gradient of one of its parts.
bool belongs_to_injection(const Kernel& kernel) {
  if (const auto* op = std::get_if<Conv>(&kernel)) return !!op->injection;
  if (const auto* op = std::get_if<ConvWeightGradient>(&kernel)) return !!op->injection;
  const auto* op = std::get_if<ConvDataGradient>(&kernel);
  return op != nullptr && !op->filter.dense();
}

bool is_merged(const Kernel& kernel) {
  return std::holds_alternative<Merged>(kernel) || has_two_terms(kernel) || belongs_to_injection(kernel);
}

/// The launches that a merged kernel was made of. What passes between them lies at the start of the workspace.
struct Pieces {
  std::vector<Kernel> kernels;
  std::size_t staged_bytes = 0;
};

View staged_like(View view, int channels, std::byte* workspace) {
  view.stride = view.c = channels;
  view.data = workspace;
  return view;
}

std::size_t room_for(const View& view) { return align_to_256(view.elements() * size_of(view.dtype)); }

Pieces term_by_term(ConvDataGradient last, std::byte* workspace) {
  const View staged = staged_like(last.dx, last.dx.c, workspace);
  const ConvDataGradient first{
      last.second.dy, last.second.filter, staged, last.second.geometry, {.addend = last.epilogue.addend}};
  last.second = {};
  last.epilogue.addend = staged;
  return {{first, last}, room_for(staged)};
}

template <class Op>
Pieces on_concatenation(Op op, std::byte* workspace) {
  const auto [code, mask] = std::exchange(op.injection, {});
  const View x = std::exchange(op.x, staged_like(op.x, op.x.c + code.c, workspace));
  return {{Copy{x, channels_of(op.x, 0, x.c)}, Multiply{code, mask, channels_of(op.x, x.c, code.c)}, op},
          room_for(op.x)};
}

Pieces on_dense_filter(ConvDataGradient op, std::byte* workspace) {
  const View slice = std::exchange(op.filter, staged_like(op.filter, op.filter.c, workspace));
  return {{Copy{slice, op.filter}, op}, room_for(op.filter)};
}

Pieces pieces_of(const Kernel& kernel, std::byte* workspace) {
  if (const auto* op = std::get_if<Conv>(&kernel)) return on_concatenation(*op, workspace);
  if (const auto* op = std::get_if<ConvWeightGradient>(&kernel)) return on_concatenation(*op, workspace);
  if (const auto* op = std::get_if<ConvDataGradient>(&kernel)) {
    return op->second.dy ? term_by_term(*op, workspace) : on_dense_filter(*op, workspace);
  }
  std::vector<Kernel> parts = parts_of(kernel), pieces;
  for (Kernel& part : parts) {
    if (followed_map(part) != nullptr && parts.size() > 2) {
      pieces.back() = Merged{{pieces.back(), part}};
    } else {
      pieces.push_back(part);
    }
  }
  return {pieces};
}

bool allows(const Levers& levers, const Kernel& kernel) {
  if (!levers.products) return false;
  if (!is_merged(kernel)) return true;
  if (has_two_terms(kernel)) return levers.sums;
  if (belongs_to_injection(kernel)) return levers.injection;
  std::vector<Kernel> parts = parts_of(kernel);
  if (convolved_map(parts[0]) == nullptr) return levers.updates;
  return parts.size() == 2 && followed_map(parts[1]) != nullptr ? levers.followers : levers.side_by_side;
}

}  // namespace

Routine Chooser::choose(const Kernel& kernel) {
  const std::optional<BareConv> bare = bare_convolution(kernel);
  if (bare && bare->x.dtype == DType::f64) throw Error("the CUDA back end computes in fp32 or bf16, not in fp64");
  if (bare || is_merged(kernel)) return pick(kernel);
  Routine routine = fused_routine(kernel);
  routine.microseconds = cost::streaming(routine.launches, work_of(kernel).bytes);
  return routine;
}

std::optional<Routine> Chooser::merge(const Kernel& kernel) {
  if (own_routines(kernel).empty()) return std::nullopt;
  Routine routine = pick(kernel);
  return routine.name == kApart ? std::nullopt : std::optional(std::move(routine));
}

std::vector<Routine> Chooser::candidates(const Kernel& kernel) {
  if (!bare_convolution(kernel) && !is_merged(kernel)) return {choose(kernel)};
  std::vector<Routine> routines = own_routines(kernel);
  std::ranges::move(plain_routines(kernel), std::back_inserter(routines));
  return routines;
}

Routine Chooser::pick(const Kernel& kernel) { return std::ranges::min(candidates(kernel), {}, &Routine::microseconds); }

std::vector<Routine> Chooser::library_routines(const Kernel& convolution) {
  return {imagined_library_routine(convolution)};
}

std::vector<Routine> Chooser::own_routines(const Kernel& kernel) const {
  // The model ranks the splits of one block shape better than it ranks the shapes, so each shape gets a turn.
  constexpr int kFavourites = 6;
  if (!allows(levers_, kernel)) return {};
  std::vector<Routine> routines;
  std::set<std::string> shapes;
  for (Routine& routine : product_routines(kernel, multiprocessors_, levers_)) {
    const bool new_shape = shapes.insert(routine.name.substr(0, routine.name.find(" split"))).second;
    if (new_shape || std::ssize(routines) < kFavourites) routines.push_back(std::move(routine));
  }
  return routines;
}

std::vector<Routine> Chooser::plain_routines(const Kernel& kernel) {
  if (is_merged(kernel)) return {apart(kernel)};
  // A library's kernels are unknown. The model takes them to be as fast as our best, and adds the launches around them.
  const std::vector<Routine> ours = product_routines(kernel, multiprocessors_, levers_);
  const Work work = work_of(kernel);
  const double alone = !ours.empty()
                           ? ours.front().microseconds
                           : cost::streaming(1, work.bytes) + work.flops / (cost::kFloatFlops * multiprocessors_);
  std::vector<Routine> routines = library_routines(kernel);
  for (Routine& routine : routines) {
    routine.microseconds = alone + cost::streaming(routine.launches - 1, 2.0 * routine.staged_bytes);
  }
  return routines;
}

Routine Chooser::apart(const Kernel& kernel) {
  const Pieces shape = pieces_of(kernel, nullptr);
  Routine whole{.name = kApart, .launches = 0};
  std::vector<Routine> routines;
  for (const Kernel& piece : shape.kernels) {
    const Routine& routine = routines.emplace_back(choose(piece));
    whole.workspace_bytes = std::max(whole.workspace_bytes, shape.staged_bytes + routine.workspace_bytes);
    whole.launches += routine.launches;
    whole.microseconds += routine.microseconds;
  }
  whole.bind = [routines](const Kernel& bound, std::byte* workspace) {
    const Pieces pieces = pieces_of(bound, workspace);
    std::vector<Call> calls;
    calls.reserve(routines.size());
    for (std::size_t i = 0; i < routines.size(); ++i) {
      calls.push_back(routines[i].bind(pieces.kernels[i], workspace + pieces.staged_bytes));
    }
    return in_sequence(std::move(calls));
  };
  return whole;
}

}  // namespace pmc::kernels::cuda
