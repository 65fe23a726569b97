#include "pmc/bench/report.hpp"

#include <algorithm>
#include <cmath>

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/json.hpp"

namespace pmc::bench {
namespace {

using Json = nlohmann::ordered_json;

constexpr auto kRateHeadings = "       ms  GFLOP/s    GB/s  roof";

double giga_per_second(double amount, double ms) { return amount / ms / 1e6; }

std::string rate_columns(double ms, const kernels::Work& work, const Roofline& roofline) {
  return formatted("{:9.4f} {:8.1f} {:7.1f} {:4.0f}%", ms, giga_per_second(work.flops, ms),
                   giga_per_second(work.bytes, ms), 100 * roofline.floor_ms(work) / ms);
}

std::string launch_table(const std::vector<LaunchTiming>& launches, const Roofline& roofline) {
  if (launches.empty()) return "";
  std::string text = formatted("{}  {:26} {:22} {:22} shapes\n", kRateHeadings, "layer", "kernel", "routine");
  for (const LaunchTiming& launch : launches) {
    text += formatted("{}  {:26} {:22} {:22} {}\n", rate_columns(launch.ms, launch.work, roofline), launch.label,
                      launch.kernel, launch.routine, launch.shapes);
    for (const auto& [routine, ms] : launch.candidates) {
      text += formatted("{}  {:>49} {}\n", rate_columns(ms, launch.work, roofline), "candidate", routine);
    }
  }
  return text + "\n";
}

std::string roofline_note(const Roofline& roofline) {
  return formatted("The roof is {:.0f} GFLOP/s and {:.1f} GB/s, as measured on a large product and a large copy.\n",
                   roofline.flops_per_ms / 1e6, roofline.bytes_per_ms / 1e6);
}

Json rates(double ms, const kernels::Work& work) {
  return {{"ms", ms}, {"gflops", giga_per_second(work.flops, ms)}, {"gbytes_per_s", giga_per_second(work.bytes, ms)}};
}

void add_launches(Json& fields, const std::vector<LaunchTiming>& launches, const Roofline& roofline) {
  for (const LaunchTiming& launch : launches) {
    Json row{
        {"layer", launch.label}, {"kernel", launch.kernel}, {"routine", launch.routine}, {"shapes", launch.shapes}};
    row.update(rates(launch.ms, launch.work));
    row["floor_ms"] = roofline.floor_ms(launch.work);
    if (!launch.candidates.empty()) row["candidates"] = launch.candidates;
    fields["each"].push_back(row);
  }
}

Json pass_json(const PassTiming& pass, const Roofline& roofline) {
  Json fields = rates(pass.ms, pass.work);
  fields.update(Json{{"floor_ms", roofline.floor_ms(pass.work)}, {"launches", pass.launches}});
  add_launches(fields, pass.each, roofline);
  return fields;
}

/// Every time in a report. The launches of one layer and kernel count as one.
std::map<std::string, double> times_in(const std::filesystem::path& file) try {
  const nlohmann::json report = read_json(file);
  std::map<std::string, double> times;
  const auto add = [&times](const std::string& name, const nlohmann::json& part) {
    times[name] = part.at("ms");
    for (const auto& launch : part.value("each", nlohmann::json::array())) {
      times[formatted("{}: {} {}", name, launch.at("layer").get<std::string>(),
                      launch.at("kernel").get<std::string>())] += launch.at("ms").get<double>();
    }
  };
  if (!report.contains("blocks")) add("run", report);
  for (const auto& block : report.value("blocks", nlohmann::json::array())) {
    for (const char* pass : {"forward", "both"}) {
      add(formatted("{} {} {}", block.at("name").get<std::string>(),
                    block.at("fused").get<bool>() ? "fused" : "unfused", pass),
          block.at(pass));
    }
  }
  return times;
} catch (const nlohmann::json::exception& fault) {
  throw Error(formatted("{} is not a report of pmc_bench --json: {}", file.string(), json_cause(fault)));
}

}  // namespace

std::string to_text(const Timing& timing, const Roofline& roofline) {
  return launch_table(timing.each, roofline) + (timing.each.empty() ? "" : roofline_note(roofline)) +
         formatted("{:.3f} ms, {} launches, {:.1f} GFLOP at {:.0f} GFLOP/s, {:.0f} MiB at the peak\n", timing.ms,
                   timing.launches, timing.work.flops / 1e9, giga_per_second(timing.work.flops, timing.ms),
                   timing.peak_mb);
}

std::string to_json(const Timing& timing, const Roofline& roofline, const TimingCase& what, const Device& device) {
  Json fields = rates(timing.ms, timing.work);
  fields.update(Json{{"peak_mb", timing.peak_mb},
                     {"launches", timing.launches},
                     {"gflop", timing.work.flops / 1e9},
                     {"stage", what.phase.stage},
                     {"joint", what.phase.joint},
                     {"batch", what.settings.batch},
                     {"precision", name_of(what.compute)},
                     {"device", device.description()}});
  add_launches(fields, timing.each, roofline);
  return fields.dump() + "\n";
}

std::string to_text(const std::vector<BlockTiming>& timings, const Roofline& roofline) {
  std::string details;
  std::string text = formatted("{0:20} {1:^41} | {2:^41}\n{3:20} launches {4} | launches {4}\n", "", "forward",
                               "forward and backward", "block", kRateHeadings);
  for (const auto& [name, fused, forward, both] : timings) {
    text += formatted("{:12} {:7} {:8} {} | {:8} {}\n", name, fused ? "fused" : "unfused", forward.launches,
                      rate_columns(forward.ms, forward.work, roofline), both.launches,
                      rate_columns(both.ms, both.work, roofline));
    if (fused && !both.each.empty()) details += formatted("{}, fused\n{}", name, launch_table(both.each, roofline));
  }
  return details + text + roofline_note(roofline);
}

std::string to_json(const std::vector<BlockTiming>& timings, const Roofline& roofline, const BlockCase& what,
                    const Device& device) {
  Json fields{{"batch", what.batch},
              {"size", what.size},
              {"channels", what.channels},
              {"precision", name_of(what.compute)},
              {"device", device.description()}};
  for (const auto& [name, fused, forward, both] : timings) {
    fields["blocks"].push_back({{"name", name},
                                {"fused", fused},
                                {"forward", pass_json(forward, roofline)},
                                {"both", pass_json(both, roofline)}});
  }
  return fields.dump() + "\n";
}

std::string compare_reports(const std::filesystem::path& before, const std::filesystem::path& after) {
  std::map<std::string, std::pair<double, double>> by_name;
  for (const auto& [name, ms] : times_in(before)) by_name[name].first = ms;
  for (const auto& [name, ms] : times_in(after)) by_name[name].second = ms;
  std::multimap<double, std::string, std::greater<>> lines;
  for (const auto& [name, times] : by_name) {
    const auto [old_ms, new_ms] = times;
    const std::string change = old_ms == 0 ? "new" : new_ms == 0 ? "gone" : formatted("{:.2f}x", old_ms / new_ms);
    lines.emplace(std::abs(new_ms - old_ms), formatted("{:10.4f} {:10.4f} {:>9}  {}\n", old_ms, new_ms, change, name));
  }
  std::string text = " ms before   ms after  speed-up\n";
  for (const auto& [size, line] : lines) text += line;
  return text;
}

}  // namespace pmc::bench
