// Times each distinct convolution of a training step, and the matrix kernel under them, beside oneDNN's.
#include <omp.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <map>
#include <oneapi/dnnl/dnnl.hpp>
#include <optional>
#include <print>

#include "pmc/apps/program.hpp"
#include "pmc/kernels/cpu/matrix.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/step.hpp"

namespace pmc::bench {
namespace {

using namespace kernels;
using Layout = dnnl::memory::format_tag;

enum class Direction : std::uint8_t { forward, data, weight };

/// A convolution with dense operands and no epilogue.
struct Problem {
  Direction direction;
  View x, filter, y;
  ConvGeometry geometry;

  std::string name() const {
    return formatted("{:8}{}x{}/{} {:>4} to {:<4} on {}x{}x{}",
                     std::array{"forward", "data", "weight"}.at(int(direction)), filter.h, filter.w, geometry.stride,
                     x.c, y.c, x.n, x.h, x.w);
  }
};

std::optional<Problem> problem_of(const Kernel& kernel) {
  if (const auto* op = std::get_if<Conv>(&kernel))
    return {{Direction::forward, op->x, op->filter, op->y, op->geometry}};
  if (const auto* op = std::get_if<ConvDataGradient>(&kernel))
    return {{Direction::data, op->dx, op->filter, op->dy, op->geometry}};
  if (const auto* op = std::get_if<ConvWeightGradient>(&kernel))
    return {{Direction::weight, op->x, op->filter_shape(), op->dy, op->geometry}};
  return std::nullopt;
}

double fastest_ms(const std::function<void()>& job) {
  double fastest = INFINITY;
  for (int round = 0; round < 5; ++round) {
    const auto start = std::chrono::steady_clock::now();
    job();
    fastest =
        std::min(fastest, std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }
  return fastest;
}

/// Ones, since the pages of untouched memory would all be the same page of zeros.
Buffer filled(Device& device, std::size_t bytes) {
  Buffer buffer = device.allocate(bytes);
  std::fill_n(reinterpret_cast<float*>(buffer.get()), bytes / sizeof(float), 1.0F);
  return buffer;
}

double our_ms(Device& device, Problem problem) {
  std::vector<Buffer> buffers;
  for (View* view : {&problem.x, &problem.filter, &problem.y}) {
    view->stride = view->c;
    view->data = buffers.emplace_back(filled(device, view->elements() * sizeof(float))).get();
  }
  const auto& [direction, x, filter, y, geometry] = problem;
  const Kernel kernel = std::array<Kernel, 3>{Conv{x, filter, y, geometry}, ConvDataGradient{y, filter, x, geometry},
                                              ConvWeightGradient{x, y, filter, geometry}}
                            .at(int(direction));
  const Routine routine = device.choose(kernel);
  const Buffer workspace = device.allocate(routine.workspace_bytes);
  const Call call = routine.bind(kernel, workspace.get());
  return fastest_ms([&] { call(nullptr); });
}

/// oneDNN 2 and 3 differ only here. The result is empty where the library has no such primitive.
template <class Primitive, class... Arguments>
typename Primitive::primitive_desc describe(const dnnl::engine& engine, const auto& hints,
                                            const Arguments&... arguments) {
  return std::apply(
      [&](const auto&... hint) -> typename Primitive::primitive_desc {
#if DNNL_VERSION_MAJOR >= 3
        return {engine, arguments..., hint..., dnnl::primitive_attr(), true};
#else
        return {typename Primitive::desc(arguments...), engine, hint..., true};
#endif
      },
      hints);
}

/// The library wants the filter in a layout of its own. With `converts`, the way there from ours is timed too, or for a
/// gradient the way back, as each training step would need.
double library_ms(Device& device, const Problem& problem, Layout maps, dnnl::algorithm algorithm, bool converts) {
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  const auto operand = [](const View& view, Layout layout) {
    return dnnl::memory::desc({view.n, view.c, view.h, view.w}, dnnl::memory::data_type::f32, layout);
  };
  const auto x = operand(problem.x, maps), filter = operand(problem.filter, Layout::any), y = operand(problem.y, maps);
  const dnnl::memory::dims strides{problem.geometry.stride, problem.geometry.stride},
      pad{problem.geometry.pad_h, problem.geometry.pad_w};

  const auto time = [&](const auto& description, const std::vector<int>& arguments) -> double {
    if (!description) return INFINITY;
    std::vector<Buffer> buffers;
    std::unordered_map<int, dnnl::memory> memories;
    for (const int argument : arguments) {
      const dnnl::memory::desc layout = description.query_md(dnnl::query::exec_arg_md, argument);
      memories[argument] = {layout, engine, buffers.emplace_back(filled(device, layout.get_size())).get()};
    }
    const dnnl::primitive primitive(description);
    dnnl::stream stream(engine);
    dnnl::memory from(operand(problem.filter, Layout::ohwi), engine,
                      buffers.emplace_back(filled(device, problem.filter.elements() * sizeof(float))).get());
    dnnl::memory to = memories.at(arguments[1]);
    if (problem.direction == Direction::weight) std::swap(from, to);
    const dnnl::reorder convert = converts ? dnnl::reorder(from, to) : dnnl::reorder();
    return fastest_ms([&] {
      if (converts) convert.execute(stream, from, to);
      primitive.execute(stream, memories);
      stream.wait();
    });
  };
  const auto forward = describe<dnnl::convolution_forward>(engine, std::tuple(), dnnl::prop_kind::forward_training,
                                                           algorithm, x, filter, y, strides, pad, pad);
  if (!forward || problem.direction == Direction::forward)
    return time(forward, {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST});
  if (problem.direction == Direction::data) {
    return time(describe<dnnl::convolution_backward_data>(engine, std::tuple(forward), algorithm, x, filter, y, strides,
                                                          pad, pad),
                {DNNL_ARG_DIFF_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DIFF_DST});
  }
  return time(describe<dnnl::convolution_backward_weights>(engine, std::tuple(forward), algorithm, x, filter, y,
                                                           strides, pad, pad),
              {DNNL_ARG_SRC, DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_DIFF_DST});
}

void compare_convolutions(Device& device, const StepOptions& options) {
  std::map<std::string, std::pair<Problem, int>> problems;
  for (const Launch& launch : compile(StepGraph(options).graph, device).launches) {
    if (const auto problem = problem_of(launch.kernel))
      ++problems.try_emplace(problem->name(), *problem, 0).first->second.second;
  }
  std::print("{:44}{:>6}{:>10}{:>10}{:>10}\n", "ms a step", "calls", "pmc", "oneDNN", "packed");
  std::array<double, 4> totals{};
  for (const auto& [name, entry] : problems) {
    const auto& [problem, calls] = entry;
    const double ours = calls * our_ms(device, problem);
    const double theirs = calls * library_ms(device, problem, Layout::nhwc, dnnl::algorithm::convolution_direct, true);
    double packed = INFINITY;
    for (const Layout maps : {Layout::nhwc, Layout::any}) {
      for (const auto algorithm : {dnnl::algorithm::convolution_direct, dnnl::algorithm::convolution_winograd}) {
        packed = std::min(packed, calls * library_ms(device, problem, maps, algorithm, false));
      }
    }
    std::print("{:44}{:6}{:10.3f}{:10.3f}{:10.3f}{}\n", name, calls, ours, theirs, packed, theirs < ours ? "  *" : "");
    totals = {totals[0] + ours, totals[1] + theirs, totals[2] + packed, totals[3] + std::min(ours, theirs)};
  }
  std::print("{:50}{:10.1f}{:10.1f}{:10.1f}\n", "all", totals[0], totals[1], totals[2]);
  std::print("{:50}{:10.1f}\n\n", "the faster of pmc and oneDNN (*) for each", totals[3]);
}

/// One thread's work on a block: a product for each of 64 points.
void compare_products(Device& device) {
  constexpr int kPoints = 64, kRepeats = 4;
  omp_set_num_threads(1);
  std::print("{:44}{:>16}{:>10}\n", "GFLOP/s, rows x columns x depth", "pmc", "sgemm");
  for (const std::array<int, 3> size : {std::array{128, 64, 128}, {24, 64, 128}, {32, 64, 32}, {48, 16, 16}}) {
    const int rows = size[0], columns = size[1], depth = size[2];
    const int a_floats = rows * depth, b_floats = depth * columns, c_floats = rows * columns;
    const Buffer buffer = filled(device, sizeof(float) * kPoints * (a_floats + b_floats + c_floats));
    float *a = reinterpret_cast<float*>(buffer.get()), *b = a + kPoints * a_floats, *c = b + kPoints * b_floats;
    const double ours = fastest_ms([&] {
      for (int i = 0; i < kRepeats; ++i) {
        cpu::multiply({.a = a,
                       .b = b,
                       .c = c,
                       .rows = rows,
                       .columns = columns,
                       .depth = depth,
                       .b_row = columns,
                       .c_row = columns,
                       .a_row = depth,
                       .batch = kPoints,
                       .a_batch = a_floats,
                       .b_batch = b_floats,
                       .c_batch = c_floats});
      }
    });
    const double library = fastest_ms([&] {
      for (int i = 0; i < kRepeats * kPoints; ++i) {
        const int point = i % kPoints;
        dnnl::sgemm('N', 'N', rows, columns, depth, 1, a + point * a_floats, depth, b + point * b_floats, columns, 0,
                    c + point * c_floats, columns);
      }
    });
    const double megaflops = 2e-6 * kRepeats * kPoints * rows * columns * depth;
    std::print("{:44}{:16.0f}{:10.0f}\n", formatted("{} x {} x {}", rows, columns, depth), megaflops / ours,
               megaflops / library);
  }
}

void declare(CLI::App& app) {
  const CLI::Option* stage = app.add_option("--stage")->default_val(1)->check(CLI::Range(1, Config().stages()));
  const CLI::Option* threads = app.add_option("--threads")->default_val(1)->check(CLI::Range(1, 1024));
  app.callback([=] {
    const auto device = make_cpu_device(threads->as<int>());
    omp_set_num_threads(threads->as<int>());
    std::print("{}, oneDNN {}.{}\n", device->description(), dnnl::version()->major, dnnl::version()->minor);
    compare_convolutions(*device, {.phase = {stage->as<int>()}});
    compare_products(*device);
  });
}

}  // namespace
}  // namespace pmc::bench

int main(int argc, char** argv) {
  return pmc::apps::run_program(argc, argv, "pmc_bench_onednn", "Times the CPU's convolutions beside oneDNN's.",
                                "pmc_bench_onednn --stage 3", pmc::bench::declare);
}
