#include "pmc/train/run/scorer.hpp"

#include <charconv>

#include "pmc/kernels/format.hpp"
#include "pmc/train/run/run_folder.hpp"

namespace pmc {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kScoresPerStage = 10;
/// In the best model's metadata: its score, and a fingerprint of all that the score depends on but the model.
constexpr auto kScoreKey = "person_kid", kBasisKey = "score_basis";

/// The score to beat. A model that was scored another way is moved aside, and a damaged one has none.
std::optional<double> best_so_far(const fs::path& run, const fs::path& file, const std::string& basis) {
  std::optional<Model> best;
  try {
    best.emplace(file).verify();
  } catch (const NewerFormat&) {
    throw;
  } catch (const Error&) {
    return std::nullopt;
  }
  Metadata metadata = best->file().metadata();
  const std::string& text = metadata[kScoreKey];
  double score = 0;
  if (metadata[kBasisKey] == basis &&
      std::from_chars(text.data(), text.data() + text.size(), score).ec == std::errc()) {
    return score;
  }
  const fs::path aside = RunFolder::earlier_model(run, best->info());
  fs::create_directories(aside.parent_path());
  fs::rename(file, aside);
  return std::nullopt;
}

/// An earlier stage that was never scored has only its last model, and without it best/ would lack that size.
void complete_best(const fs::path& run, const ModelInfo& info) {
  for (int stage = 1; stage < info.stage; ++stage) {
    const int size = info.settings.config.size(stage);
    const fs::path best = model_path(RunFolder::best_folder(run), size);
    for (const fs::path& last : {model_path(run, size), model_path(RunFolder::init_folder(run), size)}) {
      if (fs::exists(last) && !fs::exists(best))
        write_file(best, MappedFile(last).text(), AtomicFile::Durability::synced);
    }
  }
}

}  // namespace

bool is_scored(const Moment& moment, const ScoringOptions& options) {
  // A score follows a checkpoint, and the first step has none before it.
  if (options.inception.empty() || moment.step == 0) return false;
  const std::int64_t every =
      options.every > 0 ? options.every : (moment.stage_steps() + kScoresPerStage - 1) / kScoresPerStage;
  return (moment.stage_step + 1) % every == 0 || moment.step + 1 == moment.stage_end;
}

Scorer::Scorer(Device& device, const TrainOptions& options)
    : device_(device),
      run_(options.out),
      protocol_(options.scoring.protocol),
      inception_(device, options.scoring.inception, {options.crops.cache_folder, options.crops.threads}) {}

TrainScore Scorer::score(const Step& step, const CropSet& crops, Snapshot& snapshot, const ModelInfo& info,
                         const QualityProgress& progress) {
  Painter painter(device_, averaged_model(device_, step));
  TrainScore score{measure_quality(inception_, painter, crops, protocol_, progress), origin()};
  const double kid = score.quality.person.value_or(score.quality.whole).kid.value;

  const std::string basis = formatted("{:016x} {:016x} {} {} {}", origin().fingerprint, crops.fingerprint(),
                                      score.quality.real, protocol_.codes, protocol_.seed);
  const fs::path file = model_path(RunFolder::best_folder(run_), crops.size());
  score.best = kid <= best_so_far(run_, file, basis).value_or(kid);
  if (score.best) {
    ModelInfo noted = info;
    noted.notes = {{kScoreKey, formatted("{}", kid)}, {kBasisKey, basis}};
    fs::create_directories(file.parent_path());
    complete_best(run_, info);
    snapshot.write_model(file, noted);
  }
  return score;
}

}  // namespace pmc
