#include "pmc/train/eval/distances.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "pmc/engine/random.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/parallel.hpp"

namespace pmc {
namespace {

using Eigen::Index;
/// A column for each image, which is how Features lie in memory.
using Matrix = Eigen::MatrixXd;

/// Images that are widened to float64 at a time, and that one thread multiplies.
constexpr Index kChunk = 4096, kBlock = 256;

Eigen::Map<const Eigen::MatrixXf> columns_of(const Features& features) {
  return {features.values.data(), static_cast<Index>(features.width), static_cast<Index>(features.rows())};
}

void require_comparable(const Features& a, const Features& b) {
  if (a.width == b.width && std::min(a.rows(), b.rows()) >= kFewestRows) return;
  throw Error(formatted("a distance needs two sets of one width with at least {} rows each", kFewestRows));
}

/// Calls visit(first, count) for blocks of `count` columns, on all threads.
template <class Visit>
void each_block(Index count, int threads, const Visit& visit) {
  parallel_for((count + kBlock - 1) / kBlock, threads, [&](std::size_t block) {
    const Index first = static_cast<Index>(block) * kBlock;
    visit(first, std::min(kBlock, count - first));
  });
}

/// A set as X, whose columns are centred and scaled so that X X^T is the covariance.
class Centred {
 public:
  explicit Centred(const Features& features)
      : columns_(columns_of(features)), mean_(Eigen::VectorXd::Zero(columns_.rows())) {
    for (Index i = 0; i < count(); ++i) mean_ += columns_.col(i).cast<double>() / static_cast<double>(count());
  }

  Index count() const { return columns_.cols(); }
  const Eigen::VectorXd& mean() const { return mean_; }

  /// Up to kChunk columns of X.
  Matrix chunk(Index first) const {
    return (columns_.middleCols(first, std::min(kChunk, count() - first)).cast<double>().colwise() - mean_) /
           std::sqrt(static_cast<double>(count() - 1));
  }

  /// An F with F F^T = X X^T and no more columns than rows. Of a wide X, that is the L of X = L Q.
  Matrix root() const {
    Matrix root(mean_.size(), 0);
    for (Index first = 0; first < count(); first += kChunk) {
      const Matrix next = chunk(first);
      root.conservativeResize(Eigen::NoChange, root.cols() + next.cols());
      root.rightCols(next.cols()) = next;
      if (root.cols() <= root.rows()) continue;
      const Eigen::HouseholderQR<Matrix> factors(root.transpose());
      root = Matrix(factors.matrixQR().topRows(root.rows()).triangularView<Eigen::Upper>()).transpose();
    }
    return root;
  }

 private:
  Eigen::Map<const Eigen::MatrixXf> columns_;
  Eigen::VectorXd mean_;
};

/// The sum of the kernel over some pairs of images, and their number.
struct PairSum {
  double total = 0, pairs = 0;
};
/// By how many of a pair's two images are generated.
using PairSums = std::array<PairSum, 3>;

void add(PairSums& sums, const PairSums& more, double factor = 1) {
  for (std::size_t kind = 0; kind < sums.size(); ++kind) {
    sums[kind].total += factor * more[kind].total;
    sums[kind].pairs += factor * more[kind].pairs;
  }
}

double squared_mmd(const PairSums& sums) {
  const auto mean = [&](int kind) { return sums[kind].total / sums[kind].pairs; };
  return mean(0) - 2 * mean(1) + mean(2);
}

struct Member {
  std::span<const float> features;
  bool generated;
  std::size_t family;
};

/// The images that KID is taken over, in the order of their families.
std::vector<Member> members_of(const Features& real, const Features& generated, std::size_t made_from_each) {
  std::vector<Member> members;
  std::size_t family = 0;
  const std::size_t most_real = std::max(kMostKernelRows / std::max<std::size_t>(made_from_each, 1), kFewestRows);
  for (const std::size_t row : draw_indices(real.rows(), most_real, 0)) {
    members.push_back({real.row(row), false, family});
    for (std::size_t i = 0; i < made_from_each; ++i) {
      members.push_back({generated.row(row * made_from_each + i), true, family});
    }
    ++family;
  }
  if (made_from_each > 0) return members;
  for (const std::size_t row : draw_indices(generated.rows(), kMostKernelRows, 1)) {
    members.push_back({generated.row(row), true, family++});
  }
  return members;
}

/// For each family, over the pairs of one of its members and an image of another family.
std::vector<PairSums> sums_by_family(const std::vector<Member>& members, int threads) {
  const Index count = std::ssize(members), width = std::ssize(members.front().features);
  Matrix all(width, count);
  for (Index i = 0; i < count; ++i) all.col(i) = Eigen::VectorXf::Map(members[i].features.data(), width).cast<double>();

  const std::vector<PairSums> zeros(members.back().family + 1);
  std::vector by_block((count + kBlock - 1) / kBlock, zeros);
  each_block(count, threads, [&](Index first, Index size) {
    const Matrix dots = all.rightCols(count - first).transpose() * all.middleCols(first, size);
    for (Index j = 0; j < size; ++j) {
      for (Index i = j + 1; i < dots.rows(); ++i) {
        const Member &one = members[first + i], &other = members[first + j];
        if (one.family == other.family) continue;
        const double base = dots(i, j) / static_cast<double>(width) + 1;
        for (const std::size_t family : {one.family, other.family}) {
          PairSum& sum = by_block[first / kBlock][family][int{one.generated} + int{other.generated}];
          sum.total += base * base * base;
          ++sum.pairs;
        }
      }
    }
  });
  std::vector<PairSums> sums = zeros;
  for (const std::vector<PairSums>& block : by_block) {
    for (std::size_t family = 0; family < sums.size(); ++family) add(sums[family], block[family]);
  }
  return sums;
}

}  // namespace

// With covariances F F^T and Y Y^T, the eigenvalues of their product are those of the symmetric (F^T Y)(F^T Y)^T. That
// is no larger than the smaller set, and it needs no inverse or square root of a covariance, which may be singular.
double frechet_distance(const Features& a, const Features& b, int threads) {
  require_comparable(a, b);
  const Centred fewer(a.rows() <= b.rows() ? a : b), more(a.rows() <= b.rows() ? b : a);
  const Matrix root = fewer.root();
  const Index side = root.cols();
  double traces = root.squaredNorm();
  Matrix gram = Matrix::Zero(side, side);
  for (Index start = 0; start < more.count(); start += kChunk) {
    const Matrix chunk = more.chunk(start);
    traces += chunk.squaredNorm();
    Matrix cross(chunk.cols(), side);
    each_block(side, threads, [&](Index first, Index size) {
      cross.middleCols(first, size).noalias() = chunk.transpose() * root.middleCols(first, size);
    });
    // The solver reads only the lower triangle.
    each_block(side, threads, [&](Index first, Index size) {
      gram.block(first, first, side - first, size).noalias() +=
          cross.rightCols(side - first).transpose() * cross.middleCols(first, size);
    });
  }
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(gram, Eigen::EigenvaluesOnly);
  const double shared = solver.eigenvalues().cwiseMax(0).cwiseSqrt().sum();
  return std::max((fewer.mean() - more.mean()).squaredNorm() + traces - 2 * shared, 0.0);
}

Estimate kernel_distance(const Features& real, const Features& generated, std::size_t made_from_each, int threads) {
  require_comparable(real, generated);
  if (made_from_each > 0 && generated.rows() != made_from_each * real.rows()) {
    throw Error(formatted("{} rows are not {} for each of {}", generated.rows(), made_from_each, real.rows()));
  }
  const std::vector<PairSums> families = sums_by_family(members_of(real, generated, made_from_each), threads);
  PairSums all;
  for (const PairSums& family : families) add(all, family, 0.5);  // Each pair is in two families.

  const auto count = static_cast<double>(families.size());
  Eigen::ArrayXd without(families.size());
  std::ranges::transform(families, without.data(), [&](const PairSums& family) {
    PairSums rest = all;
    add(rest, family, -1);
    return squared_mmd(rest);
  });
  const double margin = 1.96 * std::sqrt((count - 1) / count * (without - without.mean()).square().sum());
  const double value = squared_mmd(all);
  return {value, value - margin, value + margin};
}

double mean_squared_distance(const Features& features, std::size_t run) {
  // Over all pairs, that is twice the variance.
  const auto columns = columns_of(features);
  const auto size = static_cast<Index>(run);
  double sum = 0;
  for (Index first = 0; first < columns.cols(); first += size) {
    const Matrix members = columns.middleCols(first, size).cast<double>();
    sum += (members.colwise() - members.rowwise().mean()).squaredNorm();
  }
  const std::size_t runs = features.rows() / run;
  return 2 * sum / static_cast<double>(features.rows() - runs);
}

std::vector<std::size_t> draw_indices(std::size_t count, std::size_t most, std::uint64_t seed) {
  std::vector<std::size_t> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  Random(seed, "scored").shuffle(std::span(indices));
  indices.resize(std::min(count, most));
  std::ranges::sort(indices);
  return indices;
}

}  // namespace pmc
