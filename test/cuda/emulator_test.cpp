// Faults that are planted to show that the emulator notices them.

#include <cuda_runtime.h>

#include <numeric>
#include <set>

#include "pmc/kernels/cuda/tile.cuh"
#include "pmc/kernels/cuda/wgmma.cuh"
#include "pmc/test/support/catch.hpp"

namespace pmc::test {
namespace {

using namespace kernels::cuda;

/// Each thread passes a one to its neighbour through shared memory.
template <bool kBarrier>
void pass_on(float* received) {
  auto* shared = reinterpret_cast<float*>(shared_memory);
  shared[(threadIdx.x + 1) % kThreads] = 1;
  if (kBarrier) __syncthreads();
  received[threadIdx.x] = shared[threadIdx.x];
}

void leave_early(float* /*unused*/) {
  if (threadIdx.x == 7) return;
  __syncthreads();
}

void name_last_block(float* result) { *result = static_cast<float>(blockIdx.x); }

/// The index of element `value` of a lane, in a layout of (extent, stride) pairs: the lane's, then the element's.
using Layout = std::vector<std::pair<int, int>>;
int index_in(const Layout& layout, int value) {
  int index = 0, rest = static_cast<int>(threadIdx.x % 32) + 32 * value;
  for (const auto& [extent, stride] : layout) index += rest % extent * stride, rest /= extent;
  return index;
}

/// With the layouts of CuTe's SM80_16x8x16_F32BF16BF16F32_TN, which index m + 16 k, n + 8 k and m + 16 n.
void count_wrong_sums(float* wrong) {
  const Layout a{{4, 32}, {8, 1}, {2, 16}, {2, 8}, {2, 128}}, b{{4, 16}, {8, 1}, {2, 8}, {2, 64}},
      c{{4, 32}, {8, 1}, {2, 16}, {2, 8}};
  const auto number = [](int index) { return static_cast<float>(index * index % 251 - 125); };
  const auto pair = [&](const Layout& layout, int nth) {
    return to_bf16(number(index_in(layout, 2 * nth))) | unsigned{to_bf16(number(index_in(layout, 2 * nth + 1)))} << 16U;
  };
  float sums[4] = {};
  const unsigned left[4] = {pair(a, 0), pair(a, 1), pair(a, 2), pair(a, 3)};
  multiply_add(sums, left, pair(b, 0), pair(b, 1));
  for (int value = 0; value < 4; ++value) {
    const int m = index_in(c, value) % 16, n = index_in(c, value) / 16;
    for (int k = 0; k < 16; ++k) sums[value] -= number(m + 16 * k) * number(n + 8 * k);
    wrong[threadIdx.x] += sums[value] != 0;
  }
}

/// With the layouts of CuTe's SM75_U32x4_LDSM_N and SM75_U16x8_LDSM_T. Lane i's row holds elements 8 i to 8 i + 7.
template <bool kTransposed, int kRowsApart = 1>
void count_wrong_loads(float* wrong) {
  const Layout layout = kTransposed ? Layout{{4, 16}, {8, 1}, {2, 8}, {4, 64}} : Layout{{32, 2}, {2, 1}, {4, 64}};
  uint4* row = reinterpret_cast<uint4*>(shared_memory) + threadIdx.x % 32 * kRowsApart;
  std::iota(reinterpret_cast<std::uint16_t*>(row), reinterpret_cast<std::uint16_t*>(row + 1), threadIdx.x % 32 * 8);
  unsigned pairs[4];
  load_matrices<kTransposed>(pairs, row);
  for (int value = 0; value < 8; ++value) {
    wrong[threadIdx.x] += std::cmp_not_equal(pairs[value / 2] >> (value % 2 * 16) & 0xffffU, index_in(layout, value));
  }
}

template <int kPending>
void copy_and_read(float* values) {
  static constexpr float4 kOnes{1, 1, 1, 1};
  if (threadIdx.x > 0) return;
  start_copy(shared_memory, &kOnes, true);
  commit_copies();
  await_copies<kPending>();
  *values = shared_memory[0].w;
}

void load_in_half_a_warp(float* /*unused*/) {
  unsigned pairs[4];
  if (threadIdx.x % 2 == 0) load_matrices<false>(pairs, reinterpret_cast<uint4*>(shared_memory));
}

enum class Slip : std::uint8_t { none, no_proxy_fence, no_batch_fence, no_commit, early_touch, no_wait };

/// Multiplies ones, 16 deep.
template <Slip kSlip>
void multiply_ones(float* result) {
  static constexpr uint4 kOnes{0x3f803f80, 0x3f803f80, 0x3f803f80, 0x3f803f80};
  for (const int half : {0, kThreads}) start_copy(shared_memory + half + threadIdx.x, &kOnes, true);
  commit_copies();
  await_copies<0>();
  if (kSlip != Slip::no_proxy_fence) fence_for_wgmma();
  __syncthreads();
  float sums[8][4] = {};
  if (kSlip != Slip::no_batch_fence) begin_wgmma();
  start_wgmma<false, true>(sums, matrix_descriptor(0, false), matrix_descriptor(0, true));
  if (kSlip != Slip::no_commit) commit_wgmma();
  if (kSlip == Slip::early_touch) sums[0][0] = 0;
  if (kSlip != Slip::no_wait) await_wgmma(sums);
  result[threadIdx.x] = sums[7][3];
}

template <bool kWaitsFirst>
void read_after_predecessor(float* values) {
  if (kWaitsFirst) begin_kernel();
  values[threadIdx.x] = __ldg(values + threadIdx.x) + 1;
  await_predecessors();
}

/// The sum of what the kernel wrote.
float run(void (*kernel)(float*), dim3 grid = 1) {
  std::vector<float> values(kThreads);
  launch(kernel, grid, 2 * kThreads * sizeof(uint4), nullptr, values.data());
  cudaStreamSynchronize(nullptr);
  return std::reduce(values.begin(), values.end());
}

}  // namespace

TEST_CASE("the executor shows a missing barrier, and one that a thread skips", "[emulator]") {
  CHECK(std::isnan(run(pass_on<false>)));
  CHECK_THROWS_WITH(run(leave_early), says("the same __syncthreads"));
  CHECK(run(pass_on<true>) == kThreads);
}

TEST_CASE("the executor's tensor-core instructions use the lanes that CuTe does", "[emulator]") {
  CHECK(run(count_wrong_sums) == 0);
  CHECK(run(count_wrong_loads<false>) == 0);
  CHECK(run(count_wrong_loads<true>) == 0);
}

TEST_CASE("the executor shows a bank conflict, a copy that is not awaited, and a divided warp", "[emulator]") {
  emulator::machine().bank_conflicts = 0;
  run(count_wrong_loads<false>);
  CHECK(emulator::machine().bank_conflicts == 0);
  run(count_wrong_loads<false, 2>);
  CHECK(emulator::machine().bank_conflicts > 0);
  CHECK(std::isnan(run(copy_and_read<1>)));
  CHECK_THROWS_WITH(run(load_in_half_a_warp), says("all lanes of a warp"));
  CHECK(run(copy_and_read<0>) == 1);
}

TEST_CASE("wgmma's descriptors are CuTe's, and name the places that the loaders fill", "[emulator]") {
  // make_gmma_desc of Layout_K_SW128_Atom and Layout_MN_SW128_Atom.
  CHECK(matrix_descriptor(0, false) == 0x4000004000010000);
  CHECK(matrix_descriptor(0, true) == 0x4000004002000000);
  const auto place = [](int line, int value) {
    return 2048U + line * 128 + (value / 8 ^ line % 8) * 16 + value % 8 * 2;
  };
  for (const int index : {0, 13, 63, 64, 255}) {
    for (const int depth : {0, 7, 9, 15}) {
      CHECK(emulator::wgmma_address({matrix_descriptor(2048, false) + 2, false}, index, depth) ==
            place(index, 16 + depth));
      CHECK(emulator::wgmma_address({matrix_descriptor(2048, true) + 128, true}, index, depth) ==
            place(index / 64 * 64 + 16 + depth, index % 64));
    }
  }
}

TEST_CASE("the executor shows each slip in the use of wgmma", "[emulator]") {
  CHECK_THROWS_WITH(run(multiply_ones<Slip::no_proxy_fence>), says("proxy fence"));
  CHECK_THROWS_WITH(run(multiply_ones<Slip::no_batch_fence>), says("begin with its fence"));
  CHECK_THROWS_WITH(run(multiply_ones<Slip::no_commit>), says("were committed"));
  CHECK_THROWS_WITH(run(multiply_ones<Slip::early_touch>), says("touched before their wait"));
  CHECK_THROWS_WITH(run(multiply_ones<Slip::no_wait>), says("must wait for its wgmma"));
  CHECK(run(multiply_ones<Slip::none>) == 16 * kThreads);
}

TEST_CASE("the executor shows a kernel that starts early and does not wait first", "[emulator]") {
  const EarlyLaunches early(true);
  CHECK_THROWS_WITH(run(read_after_predecessor<false>), says("wait for its predecessors"));
  CHECK_THROWS_WITH(run(name_last_block), says("wait for its predecessors"));
  CHECK(run(read_after_predecessor<true>) == kThreads);
}

TEST_CASE("the executor varies the order of blocks, and refuses a grid that CUDA would", "[emulator]") {
  std::set<float> last;
  for (int i = 0; i < 50; ++i) last.insert(run(name_last_block, 3));
  CHECK(last.size() == 3);
  CHECK_THROWS_WITH(run(name_last_block, 0), says("too few or too many blocks"));
  CHECK_THROWS_WITH(run(name_last_block, dim3(1, 65536)), says("too few or too many blocks"));
}

TEST_CASE("an emulated capture refuses to allocate, to wait, or to leave work out", "[emulator]") {
  const auto stream = make_stream(), other = make_stream();
  const auto event = make_event();
  CHECK_THROWS_WITH(capture(stream.get(), [] { allocate_zeroed(1); }), says("nothing may be allocated"));
  CHECK_THROWS_WITH(capture(stream.get(), [&] { cudaStreamSynchronize(stream.get()); }), says("may not wait"));
  CHECK_THROWS_WITH(capture(stream.get(), [&] { emulator::enqueue(other.get(), [] {}); }), says("has not joined"));
  const auto fork = [&] {
    cudaEventRecord(event.get(), stream.get());
    cudaStreamWaitEvent(other.get(), event.get(), cudaEventWaitDefault);
    emulator::enqueue(other.get(), [] {});
  };
  CHECK_THROWS_WITH(capture(stream.get(), fork), says("cannot finish a graph"));
}

}  // namespace pmc::test
