#include "pmc/train/eval/miss_rate_report.hpp"

#include "pmc/kernels/format.hpp"
#include "pmc/train/json.hpp"

namespace pmc {
namespace {

using Json = nlohmann::ordered_json;

std::string cell(std::optional<double> rate) { return rate ? formatted(" {:9.4f}", *rate) : "         -"; }

std::string cell(const std::optional<Estimate>& change) {
  if (!change) return "";
  const auto& [value, low, high] = *change;
  return formatted(" {:+11.2f}  {:+.2f} to {:+.2f}: {}", value, low, high,
                   high < 0  ? "the second is better"
                   : low > 0 ? "the second is worse"
                             : "could be noise");
}

Json field(std::optional<double> rate) { return rate ? Json(*rate) : Json(); }

Json field(const std::optional<Estimate>& change) {
  return change ? Json{{"value", change->value}, {"low", change->low}, {"high", change->high}} : Json();
}

}  // namespace

MissRateReport::MissRateReport(const Truth& truth, const Detections& first, const std::optional<Detections>& second,
                               int resamples, std::uint64_t seed)
    : has_second_(second.has_value()) {
  for (const Subset& subset : kSubsets) {
    const MissCurve curve(truth, first, subset);
    Row& row = rows_.emplace_back(Row{std::string(subset.name), curve.pedestrians(), curve.miss_rate()});
    if (!second) continue;
    const MissCurve other(truth, *second, subset);
    row.second = other.miss_rate();
    row.difference = compare(curve, other, resamples, seed);
  }
}

std::string MissRateReport::text() const {
  std::string table = formatted("{:11} {:>7} {:>9}{}\n", "Subset", "People", "MR^-2, %",
                                has_second_ ? "    Second  Difference  95% interval" : "");
  for (const Row& row : rows_) {
    table += formatted("{:11} {:7}{}{}\n", row.subset, row.pedestrians, cell(row.first),
                       has_second_ ? cell(row.second) + cell(row.difference) : "");
  }
  return table;
}

std::string MissRateReport::json() const {
  Json report, second, differences;
  for (const Row& row : rows_) {
    report[row.subset] = field(row.first);
    second[row.subset] = field(row.second);
    differences[row.subset] = field(row.difference);
  }
  if (has_second_) report.update({{"second", second}, {"difference", differences}});
  return json_text(report) + "\n";
}

}  // namespace pmc
