// A plan runs only the routine that won the timing, and on tensors that share one allocation. Here every candidate
// runs, and each operand is an allocation of its own, whose ends ASan and compute-sanitizer can watch.

#include <array>
#include <set>

#include "pmc/engine/convert.hpp"
#include "pmc/engine/random.hpp"
#include "pmc/kernels/cuda/convolution.hpp"
#include "pmc/kernels/cuda/fused.hpp"
#include "pmc/kernels/cuda/product_routines.hpp"
#include "pmc/kernels/cuda/trial.hpp"
#include "pmc/layers/blocks.hpp"
#include "pmc/test/cuda/card.hpp"
#include "pmc/test/cuda/collector.hpp"
#include "pmc/test/ops/checks.hpp"
#include "pmc/test/support/catch.hpp"

namespace pmc::test {
namespace {

namespace cuda = kernels::cuda;
using kernels::Kernel;
using kernels::Routine;

/// The card's memory with a routine that the test picks, run outside any graph.
class Workbench final : public Device {
 public:
  explicit Workbench(Device& card) : card_(card) {}

  std::string description() const override { return card_.description(); }
  bool supports(DType compute) const override { return card_.supports(compute); }
  bool overlaps_tasks() const override { return false; }
  Buffer allocate(std::size_t bytes) override { return card_.allocate(bytes); }
  void upload(std::byte* to, std::span<const std::byte> from) override { card_.upload(to, from); }
  void download(std::span<std::byte> to, const std::byte* from) override { card_.download(to, from); }
  void synchronize() override { card_.synchronize(); }
  std::size_t peak_bytes() const override { return card_.peak_bytes(); }
  Routine choose(const Kernel& /*kernel*/) override { return picked_; }

  std::function<void()> record(std::vector<Task> tasks) override {
    return [this, tasks = std::move(tasks)] {
      synchronize();
      for (const Task& task : tasks) task.call(stream_.get());
      cuda::check(cudaStreamSynchronize(stream_.get()), "run " + picked_.name);
    };
  }

  std::vector<Routine> routines(const Kernel& kernel) {
    if (cuda::bare_convolution(kernel)) return cuda::library_candidates(kernel, cudnn_, &cublas_);
    return {cuda::fused_routine(kernel)};
  }

  void check(Kernel kernel, const Routine& routine) {
    picked_ = routine;
    std::vector<Buffer> memory;
    for (View* view : views_of(kernel)) {
      view->data = memory.emplace_back(holding(random_bytes(*view, must_be_fractions(kernel, view)))).get();
    }
    if (const auto* op = std::get_if<kernels::PyramidPool>(&kernel)) cover(op->x, op->where);
    if (const auto* op = std::get_if<kernels::BoxMask>(&kernel)) cover(op->y, op->where);
    if (const auto* op = std::get_if<kernels::PyramidPoolGradient>(&kernel)) draw_winners(*op);
    cuda::link_followers(kernel);
    const Buffer workspace = holding(std::vector(routine.workspace_bytes, std::byte{0xff}));
    const auto checked = make_checked_device(*this);
    checked->record({{"alone", checked->choose(kernel).bind(kernel, workspace.get()), {}}})();
  }

 private:
  /// Adam's variance and rates.
  static bool must_be_fractions(const Kernel& kernel, const View* view) {
    if (const auto* merged = std::get_if<kernels::Merged>(&kernel)) {
      return std::ranges::any_of(merged->parts, [&](const Kernel& part) { return must_be_fractions(part, view); });
    }
    return std::visit(
        [view](const auto& op) {
          if constexpr (requires { op.update; }) return view == &op.update.variance || view == &op.update.coefficients;
          return false;
        },
        kernel);
  }

  /// Random numbers are no boxes. These reach the map's edges, where a kernel is likeliest to overstep.
  void cover(const View& map, const kernels::BoxesOnMap& where) {
    const auto side = [&](int length) { return static_cast<float>((length + where.trim) * where.stride); };
    const std::array box{0.0F, 0.0F, side(map.h), side(map.w)};
    for (int image = 0; image < where.boxes.n; ++image) {
      upload(reinterpret_cast<std::byte*>(where.boxes.at<float>(image)), std::as_bytes(std::span(box)));
    }
  }

  /// Winners are whole numbers, which name pixels.
  void draw_winners(const kernels::PyramidPoolGradient& op) {
    for (std::int64_t bin = 0; bin < op.winners.pixels(); ++bin) {
      const std::array place{static_cast<float>(random_.below(op.y.area()))};
      upload(reinterpret_cast<std::byte*>(op.winners.at<float>(bin)), std::as_bytes(std::span(place)));
    }
  }

  std::vector<std::byte> random_bytes(const View& view, bool fractions) {
    std::vector<float> values((view.pixels() - 1) * view.stride + view.c);
    std::vector<std::byte> bytes(values.size() * size_of(view.dtype));
    if (view.dtype == DType::u8) {
      for (std::byte& byte : bytes) byte = static_cast<std::byte>(random_.below(kClassCount));
      return bytes;
    }
    for (float& value : values) value = static_cast<float>(random_.uniform(fractions ? 0.1 : -0.9, 0.9));
    encode(values, view.dtype, bytes);
    return bytes;
  }

  Buffer holding(const std::vector<std::byte>& bytes) {
    Buffer buffer = allocate(bytes.size());
    upload(buffer.get(), bytes);
    return buffer;
  }

  Device& card_;
  cuda::Shared<cudaStream_t> stream_ = cuda::make_stream();
  cuda::Cublas cublas_;
  cuda::Cudnn cudnn_;
  Routine picked_;
  Random random_{1, "operands"};
};

void check_routines(bool convolutions) {
  const auto card = open_card();
  Collector collector;
  for (const DType compute : precisions_of(*card)) {
    for (const OpCase& op_case : op_cases()) check_fused_against_unfused(collector, compute, op_case);
  }
  Workbench bench(*card);
  for (const Kernel& kernel : collector.kernels()) {
    if (cuda::bare_convolution(kernel).has_value() != convolutions) continue;
    INFO(describe(kernel));
    const std::vector<Routine> routines = bench.routines(kernel);
    CHECK_FALSE(routines.empty());
    for (const Routine& routine : routines) CHECK_NOTHROW(bench.check(kernel, routine));
  }
}

/// The op table, and what only the products care about: several tiles each way, followers, and launches to merge.
/// There is no bias before a norm, where its gradient would be nothing but rounding.
std::vector<OpCase> product_cases() {
  using namespace layers;
  const auto layer = [](const Shape& x, const std::function<Tensor(const Scope&, Tensor)>& op) {
    return OpCase{to_string(x), [=](CaseInputs& in) { return op(in.scope(), in.variable(x)); }};
  };
  const auto wide = [](const Scope& scope, Tensor x) {
    return conv(scope / "b", instance_norm(conv(scope / "a", x, {.outputs = 136, .kernel = 1, .bias = false})),
                {.outputs = 8, .kernel = 1});
  };
  const auto up = [](const Scope& scope, Tensor x) {
    const ConvLayer doubling{.outputs = 8, .kernel = 4, .stride = 2, .padding = 1, .bias = false};
    return conv(scope / "down", lrelu(instance_norm(conv_transposed(scope / "up", x, doubling))), doubling);
  };
  const auto attended = [](const Scope& scope, Tensor x) {
    return conv(scope / "out", concat_channels({carb(scope, x), lrelu(x)}), {.outputs = 8, .kernel = 1});
  };
  const auto twins = [](const Scope& scope, Tensor x) {
    const auto twin = [&](int i) {
      return instance_norm(conv(scope / i, x, {.outputs = 8, .kernel = 3, .bias = false}));
    };
    return concat_channels({twin(0), twin(1), twin(2), twin(3)});
  };
  // The mask is larger than the map, and repeats along the batch. Neither x's columns nor the code's fill whole steps.
  const auto injected = [](CaseInputs& in) {
    const Tensor x = in.variable({2, 11, 13, 11}), z = in.variable({2, 1, 1, 20}), mask = in.constant({1, 22, 26, 1});
    return x + conv(in.scope(), inject(x, z, mask), {.outputs = 11, .kernel = 3});
  };
  std::vector<OpCase> cases = op_cases();
  cases.push_back({"injected", injected});
  cases.insert(cases.end(), {layer({1, 9, 15, 136}, wide), layer({3, 2, 2, 8}, up), layer({1, 16, 16, 8}, up),
                             layer({2, 7, 6, 8}, attended), layer({2, 7, 6, 8}, twins)});
  return cases;
}

std::string kind_of(const Kernel& kernel) {
  const std::vector<Kernel> parts = kernels::parts_of(kernel);
  if (parts.size() == 8) return "eight parts";
  const auto variety = [](const auto& op) -> std::string {
    if constexpr (requires { op.injection; }) return op.injection ? " injected" : "";
    if constexpr (requires { op.second; }) return op.second.dy ? " sum" : op.filter.dense() ? "" : " narrowed";
    return "";
  };
  return std::string(kernels::name_of(parts.back())) + std::visit(variety, parts.back());
}

}  // namespace

TEST_CASE("each product is right in every block shape and split, and stays within its operands", "[products]") {
  const auto card = open_card();
  if (!card->supports(DType::bf16)) {
    WARN("not run: the card has no bf16");
    return;
  }
  // So few multiprocessors that small maps take both more and fewer blocks than the card has room for.
  const auto routines_for = [](const Kernel& kernel) { return cuda::product_routines(kernel, 6); };
  Collector collector([&](const Kernel& kernel) { return !routines_for(kernel).empty(); });
  for (const OpCase& op_case : product_cases()) check_fused_against_unfused(collector, DType::bf16, op_case);
  Workbench bench(*card);
  std::set<std::string> seen;
  for (const Kernel& kernel : collector.kernels()) {
    INFO(describe(kernel));
    const std::string kind = kind_of(kernel);
    for (const Routine& routine : routines_for(kernel)) {
      CHECK_NOTHROW(bench.check(kernel, routine));
      seen.insert(kind + " " + routine.name.substr(0, routine.name.find(" split")));
      if (routine.name.ends_with("finishing")) seen.insert(kind + " finishing");
      if (routine.name.ends_with("split 2")) seen.insert(kind + " split");
    }
  }
  for (const std::string kind :
       {"conv", "conv injected", "conv_data_gradient", "conv_data_gradient sum", "conv_data_gradient narrowed",
        "pixel_sum", "norm", "norm_gradient", "attention", "attention_gradient", "eight parts"}) {
    for (const char* way : {" mma 32x64", " mma 128x64", " mma 128x128", " wgmma 64x128", " wgmma 128x64",
                            " wgmma 128x128", " wgmma 128x256"}) {
      INFO(kind << way);
      CHECK(seen.contains(kind + way));
    }
  }
  for (const std::string way :
       {"conv_weight_gradient mma 64x64", "conv_weight_gradient mma 128x128", "conv_weight_gradient split",
        "conv_weight_gradient wgmma 64x128", "conv_weight_gradient wgmma 128x128", "conv_weight_gradient wgmma 128x256",
        "conv_weight_gradient injected mma 64x64", "conv_weight_gradient injected mma 128x128", "conv split",
        "conv_data_gradient split", "norm finishing", "norm_gradient finishing"}) {
    INFO(way);
    CHECK(seen.contains(way));
  }
}

TEST_CASE("each hand-written kernel is right, and stays within its operands", "[kernels]") { check_routines(false); }

TEST_CASE("each candidate for a convolution is right, and stays within its operands", "[candidates]") {
  check_routines(true);
}

}  // namespace pmc::test
