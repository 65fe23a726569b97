// The tensor cores' instructions of ptx.cuh. emulator_test.cpp holds their lanes to CuTe's layouts. This file is built
// without sanitizers, so it reads shared memory through copy_checked.

#include <cuda_runtime.h>

#include <array>

namespace pmc::emulator {
namespace {

struct MatrixLoad {
  std::array<std::uint16_t, 8> row;
  unsigned bank_group;
  unsigned* pairs;
};

template <bool kTransposed>
void load_for_warp(const Lanes& lanes) {
  const auto lane = [&](int i) -> const MatrixLoad& { return *static_cast<const MatrixLoad*>(lanes[i]); };
  for (int matrix = 0; matrix < 4; ++matrix) {
    const auto at = [&](int row, int column) -> unsigned {
      return kTransposed ? lane(8 * matrix + column).row[row] : lane(8 * matrix + row).row[column];
    };
    unsigned groups = 0;
    for (int row = 0; row < 8; ++row) groups |= 1U << lane(8 * matrix + row).bank_group;
    machine().bank_conflicts += 8 - std::popcount(groups);
    for (int i = 0; i < 32; ++i) lane(i).pairs[matrix] = at(i / 4, i % 4 * 2) | at(i / 4, i % 4 * 2 + 1) << 16U;
  }
}

struct MultiplyAdd {
  float* sums;
  const unsigned* a;
  std::array<unsigned, 2> b;
};

void multiply_for_warp(const Lanes& lanes) {
  const auto lane = [&](int i) -> const MultiplyAdd& { return *static_cast<const MultiplyAdd*>(lanes[i]); };
  const auto half = [](unsigned pair, int which) {
    return std::bit_cast<float>(which == 0 ? pair << 16U : pair & 0xffff0000U);
  };
  float a[16][16], b[16][8], product[16][8] = {};
  for (int i = 0; i < 32; ++i) {
    const int group = i / 4, first = i % 4 * 2;
    for (int which = 0; which < 2; ++which) {
      for (int r = 0; r < 4; ++r) a[group + r % 2 * 8][first + r / 2 * 8 + which] = half(lane(i).a[r], which);
      for (int r = 0; r < 2; ++r) b[first + r * 8 + which][group] = half(lane(i).b[r], which);
    }
  }
  for (int row = 0; row < 16; ++row) {
    for (int k = 0; k < 16; ++k) {
#pragma omp simd
      for (int column = 0; column < 8; ++column) product[row][column] += a[row][k] * b[k][column];
    }
  }
  for (int i = 0; i < 32; ++i) {
    for (int r = 0; r < 4; ++r)
      lane(i).sums[r] += product[i / 4 + r / 2 * 8][i % 4 * 2 + r % 2] * machine().tensor_core_gain;
  }
  ++machine().tensor_core_products;
}

}  // namespace

void load_matrices(unsigned* pairs, const void* row, bool transposed) {
  MatrixLoad load{.bank_group = bank_group_of(row), .pairs = pairs};
  copy_checked(load.row.data(), row);
  meet_warp(&load, transposed ? load_for_warp<true> : load_for_warp<false>);
}

// By the PTX manual's canonical layouts under the 128-byte swizzle, which is the only one that the back end uses.
unsigned wgmma_address(const Wgmma::Operand& operand, int index, int depth) {
  const auto field = [&](unsigned shift) { return static_cast<unsigned>(operand.descriptor >> shift & 0x3fffU) * 16; };
  const unsigned start = field(0), leading = field(16), stride = field(32);
  const unsigned plain = operand.across
                             ? start + index / 64 * leading + index % 64 * 2 + depth / 8 * stride + depth % 8 * 128
                             : start + index / 8 * stride + index % 8 * 128 + depth * 2;
  return operand.descriptor >> 62U == 1 ? plain ^ (plain >> 3U & 0x70U) : ~0U;
}

void multiply_from_shared(const Wgmma& operation, const std::byte* shared, const std::array<float*, 32>& sums) {
  // Each 16 bytes lie together: 8 of the depth, or 8 rows or columns.
  const auto unpack = [&](const Wgmma::Operand& operand, int first, int count, float (&to)[16][256]) {
    for (int index = 0; index < count; index += operand.across ? 8 : 1) {
      for (int k = 0; k < 16; k += operand.across ? 1 : 8) {
        const auto* pack = reinterpret_cast<const std::uint16_t*>(shared + wgmma_address(operand, first + index, k));
        for (int i = 0; i < 8; ++i)
          (operand.across ? to[k][index + i] : to[k + i][index]) = std::bit_cast<float>(unsigned{pack[i]} << 16U);
      }
    }
  };
  static float a[16][256], b[16][256];
  unpack(operation.left, static_cast<int>(threadIdx.x / 32 % 4 * 16), 16, a);
  unpack(operation.right, 0, operation.columns, b);
  const float gain = machine().tensor_core_gain;
  for (int row = 0; row < 16; ++row) {
    for (int first = 0; first < operation.columns; first += 32) {
      float product[32] = {};
      for (int k = 0; k < 16; ++k) {
#pragma omp simd
        for (int i = 0; i < 32; ++i) product[i] += a[k][row] * b[k][first + i];
      }
      for (int i = 0; i < 32; ++i)
        sums[row % 8 * 4 + i % 8 / 2][(first + i) / 8 * 4 + row / 8 * 2 + i % 2] += product[i] * gain;
    }
  }
  ++machine().tensor_core_products;
}

void multiply_add(float* sums, const unsigned* a, unsigned b_low, unsigned b_high) {
  MultiplyAdd operands{sums, a, {b_low, b_high}};
  meet_warp(&operands, multiply_for_warp);
}

}  // namespace pmc::emulator
