#include "pmc/train/run/journal.hpp"

#include <regex>

#include "pmc/kernels/format.hpp"
#include "pmc/train/image/png.hpp"
#include "pmc/train/run/event_records.hpp"

namespace pmc {
namespace {

namespace fs = std::filesystem;

constexpr auto kLog = "log.jsonl", kSamples = "samples";

fs::path events_path(const fs::path& run, std::int64_t start) {
  return run / formatted("events.out.tfevents.{:010}.pmc", start);
}

/// Removes the files whose names match, with a number of `step` or more in the pattern's group.
void remove_from(std::int64_t step, const fs::path& folder, const std::regex& pattern) {
  std::error_code absent;
  for (const fs::path& file : fs::directory_iterator(folder, absent)) {
    std::smatch match;
    if (const std::string name = file.filename();
        std::regex_match(name, match, pattern) && std::stoll(match[1]) >= step)
      fs::remove(file);
  }
}

fs::path cut_back(const fs::path& file, std::uintmax_t bytes) {
  if (fs::exists(file) && fs::file_size(file) > bytes) fs::resize_file(file, bytes);
  return file;
}

/// Under their names in the log and in TensorBoard.
std::map<std::string, double> figures_of(const Quality& quality) {
  std::map<std::string, double> figures;
  const auto add = [&](const std::string& prefix, const Distances& distances) {
    figures.insert({{prefix + "fid", distances.fid},
                    {prefix + "kid", distances.kid.value},
                    {prefix + "kid_low", distances.kid.low},
                    {prefix + "kid_high", distances.kid.high}});
  };
  add("", quality.whole);
  if (quality.person) add("person_", *quality.person);
  if (const std::optional<Diversity>& diversity = quality.diversity) {
    figures.insert({{"diversity_pixels", diversity->pixels}, {"diversity_features", diversity->features}});
  }
  return figures;
}

std::string log_row(const TrainProgress& progress) {
  const Moment& moment = progress.moment;
  std::string row = formatted(R"({{"step":{},"stage":{},"joint":{},"epoch":{:.6g},"rate":{:.6g})", moment.step + 1,
                              moment.phase.stage, moment.phase.joint, progress.epoch, moment.current.rate);
  for (const auto& [name, value] : progress.losses) row += formatted(R"(,"{}":{:.6g})", name, value);
  row += formatted(R"(,"steps_per_second":{:.4g})", progress.steps_per_second);
  if (const std::optional<Validation>& found = progress.validation) {
    row += formatted(R"(,"val_error":{:.4g},"val_spread":{:.4g})", found->error, found->spread);
    if (found->collapsed()) row += formatted(R"(,"warning":"{}")", Validation::kCollapse);
  }
  if (const std::optional<TrainScore>& score = progress.score) {
    for (const auto& [name, value] : figures_of(score->quality)) row += formatted(R"(,"{}":{:.6g})", name, value);
    row += formatted(R"(,"best":{},"scored_people":{},"inception":"{:016x}","comparable":{})", score->best,
                     score->quality.real, score->inception.fingerprint, score->inception.comparable);
  }
  return row + "}\n";
}

std::map<std::string, double> scalars_of(const TrainProgress& progress) {
  const Moment& moment = progress.moment;
  std::map<std::string, double> scalars{{"schedule/rate", moment.current.rate},
                                        {"schedule/earlier_stage_rate", moment.earlier.rate},
                                        {"schedule/stage", moment.phase.stage},
                                        {"speed/steps_per_second", progress.steps_per_second}};
  for (const auto& [name, value] : progress.losses) scalars["loss/" + name] = value;
  if (const std::optional<Validation>& found = progress.validation) {
    scalars.insert({{"validation/error", found->error}, {"validation/spread", found->spread}});
  }
  if (progress.score) {
    for (const auto& [name, value] : figures_of(progress.score->quality)) scalars["score/" + name] = value;
  }
  return scalars;
}

}  // namespace

Journal::Journal(const fs::path& run, std::int64_t steps, const JournalMark& mark)
    : run_(run), log_(cut_back(run / kLog, mark.log_bytes)), event_start_(steps) {
  remove_from(steps + 1, run / kSamples, std::regex(R"(step-(\d{7,18})\.png)"));
  remove_from(steps, run, std::regex(R"(events\.out\.tfevents\.(\d{10,18})\.pmc)"));
  cut_back(events_path(run, mark.event_start), mark.event_bytes);
}

bool Journal::is_foreign(const fs::path& run) {
  if (!fs::exists(run / kLog)) return fs::exists(run / kSamples);
  const std::string start(MappedFile(run / kLog).text().substr(0, 64));
  return !start.empty() && !std::regex_search(start, std::regex(R"(^\{"step":\d+,"stage":\d,"joint":)"));
}

fs::path Journal::sheet_path(const fs::path& run, std::int64_t steps) {
  return run / kSamples / formatted("step-{:07}.png", steps);
}

void Journal::record(const TrainProgress& progress) {
  const std::int64_t steps = progress.moment.step + 1;
  std::string events = tensorboard::scalars_record(steps, scalars_of(progress));
  if (progress.validation) {
    const Image& sheet = progress.validation->sheet;
    fs::create_directories(run_ / kSamples);
    write_png(sheet_path(run_, steps), sheet);
    events += tensorboard::image_record(steps, "samples", sheet.width, sheet.height,
                                        MappedFile(sheet_path(run_, steps)).text());
  }
  if (!events_) events_.emplace(events_path(run_, event_start_)).append(tensorboard::version_record());
  events_->append(events);
  log_.append(log_row(progress));
}

JournalMark Journal::mark() { return {log_.sync(), events_ ? events_->sync() : 0, event_start_}; }

}  // namespace pmc
