#include "pmc/train/run/run_folder.hpp"

#include <algorithm>

#include "pmc/kernels/format.hpp"
#include "pmc/layers/cascade.hpp"

namespace pmc {
namespace {

namespace fs = std::filesystem;

constexpr auto kConfig = "config.json";
constexpr auto kCheckpoint = "checkpoint.safetensors";
constexpr auto kPrevious = "checkpoint-previous.safetensors";
constexpr auto kIncoming = "checkpoint-incoming.safetensors";
constexpr auto kDamaged = "checkpoint-damaged.safetensors";
constexpr auto kEarlier = "earlier";

bool is_model(const fs::path& file) {
  return file.filename().string().starts_with("model-") && file.extension() == ".safetensors";
}

/// Half of a file that a killed run was writing.
bool is_own_leftover(const fs::path& file) {
  const std::string whole = file.stem().stem();
  return AtomicFile::is_leftover(file) &&
         (is_model(whole) || whole == kConfig || whole.starts_with("checkpoint") || whole.starts_with("step-"));
}

/// A folder that is not there has none.
void remove_files(const fs::path& folder, const std::function<bool(const fs::path&)>& unwanted) {
  std::error_code absent;
  for (const fs::path& file : fs::directory_iterator(folder, absent)) {
    if (unwanted(file)) fs::remove(file);
  }
}

fs::path model_path_of(const fs::path& run, const ModelInfo& info) {
  return model_path(run, info.settings.config.size(info.stage));
}

bool is_behind(const fs::path& model, const Checkpoint& checkpoint) {
  try {
    return Model(model).info().step < checkpoint.info().step;
  } catch (const Error&) {
    return true;
  }
}

/// Over the paper's settings, which are what a key that a file lacks has always meant.
Settings read_config(const fs::path& file) { return resolve_settings({.preset = "paper", .file = file}); }

void verify(const fs::path& checkpoint) { Checkpoint(checkpoint).model().verify(); }

/// Writes the cascade up to `stage` that a later stage's model holds.
void write_earlier_stages(const Model& later, int stage, const fs::path& path) {
  std::vector<NamedTensor> tensors;
  for (const auto& [key, entry] : later.file().entries()) {
    if (layers::stage_of(key) <= stage) tensors.push_back({key, entry.shape, later.values(key, entry.shape)});
  }
  write_model_file(path, tensors, ModelInfo{later.info().settings, stage, later.info().step, true}.to_metadata());
}

/// A stage that is not trained keeps the weights that the run started from.
void inherit_models(const fs::path& run, const Settings& settings) {
  for (int stage = 1; settings.epochs_of(stage) == 0; ++stage) {
    const fs::path from = RunFolder::init_folder(run), to = model_path(run, settings.config.size(stage));
    if (fs::exists(to) || !fs::exists(from)) continue;
    const std::vector<Model> models = open_models(from);
    const auto model = std::ranges::find_if(models, [&](const Model& each) { return each.stage() >= stage; });
    if (model == models.end()) continue;
    if (model->stage() == stage) {
      write_file(to, model->file().text(), AtomicFile::Durability::synced);
    } else {
      write_earlier_stages(*model, stage, to);
    }
  }
}

/// The old checkpoint gives way only once the new one is on the disk, and no model is ever ahead of it.
void write_files(const fs::path& run, Snapshot snapshot, const ModelInfo& info, const RunState& state, bool keep) {
  snapshot.write_checkpoint(run / kIncoming, info, state);
  if (fs::exists(run / kCheckpoint)) fs::rename(run / kCheckpoint, run / kPrevious);
  fs::rename(run / kIncoming, run / kCheckpoint);
  const fs::path model = model_path_of(run, info);
  snapshot.write_model(model, info);
  inherit_models(run, info.settings);
  if (!keep) return;
  fs::create_directories(run / kEarlier);
  snapshot.write_model(RunFolder::earlier_model(run, info), info);
}

}  // namespace

std::optional<Settings> RunFolder::saved_settings(const fs::path& run) {
  for (const fs::path& source : {run / kCheckpoint, run / kPrevious, run}) {
    try {
      return open_models(source).back().info().settings;
    } catch (const Error&) {
      continue;  // Opening the folder says what is wrong with it.
    }
  }
  return std::nullopt;
}

fs::path RunFolder::earlier_model(const fs::path& run, const ModelInfo& info) {
  return run / kEarlier / formatted("{}-step-{:07}.safetensors", model_path_of(run, info).stem().string(), info.step);
}

RunFolder::RunFolder(fs::path path, Settings settings, int ranks)
    : lock_(std::move(path), "pmc_train"), settings_(std::move(settings)), ranks_(ranks) {
  find_checkpoint();
  if (!checkpoint_.empty()) {
    adopt_run(checkpoint()->info());
  } else if (std::ranges::any_of(fs::directory_iterator(this->path()), is_model)) {
    adopt_run(open_models(this->path()).back().info());
    if (finished_) return;
    throw Error(
        formatted("{} holds models but no checkpoint, so training would replace them; choose another --out, "
                  "and start from them with --init",
                  this->path().string()));
  } else {
    require_nothing_to_lose();
  }
}

void RunFolder::find_checkpoint() {
  const bool has_previous = fs::exists(path() / kPrevious);
  if (!has_previous && !fs::exists(path() / kCheckpoint)) return;
  try {
    verify(checkpoint_ = path() / kCheckpoint);
  } catch (const NewerFormat&) {
    throw;
  } catch (const Error& fault) {
    if (!has_previous) throw;
    fallback_reason_ = fault.what();
    try {
      verify(checkpoint_ = path() / kPrevious);
    } catch (const Error& second) {
      throw Error(formatted("neither checkpoint can be used. {}. {}", fault.what(), second.what()));
    }
  }
}

void RunFolder::adopt_run(const ModelInfo& saved) {
  if (saved.settings != settings_) {
    throw Error(formatted(
        "{} holds a different run ({}{}); leave --preset out to resume it with the settings in {}, or choose another "
        "--out, with --init to go on from its weights",
        path().string(), describe_differences(saved.settings, settings_),
        saved.settings.batch != settings_.batch ? ", over all the ranks" : "", (path() / kConfig).string()));
  }
  steps_ = saved.step;
  finished_ = saved.finished && saved.stage == settings_.config.stages();
}

// A run that ended before its first checkpoint has only a few rows of log, and may start again with other settings.
void RunFolder::require_nothing_to_lose() const {
  if (Journal::is_foreign(path())) {
    throw Error(formatted("{} holds a log or samples that are not pmc_train's; choose another --out", path().string()));
  }
  if (std::error_code absent; std::ranges::any_of(fs::directory_iterator(best_folder(path()), absent), is_model)) {
    throw Error(formatted("{} holds another run's models; choose another --out", best_folder(path()).string()));
  }
  // A run writes its settings before it copies the models that it starts from.
  if (std::error_code absent; !fs::exists(path() / kConfig) &&
                              std::ranges::any_of(fs::directory_iterator(init_folder(path()), absent), is_model)) {
    throw Error(formatted("{} holds models that no run put there; choose another --out", init_folder(path()).string()));
  }
  if (fs::exists(path() / kConfig)) read_config(path() / kConfig);
}

/// With each rank's batch, so that the job that wrote it can be given it. A file that the user wrote is left alone.
void RunFolder::write_config() const {
  const fs::path file = path() / kConfig;
  if (fs::exists(file) && (steps_ > 0 || MappedFile(file).text() != to_json(read_config(file)))) return;
  Settings each_rank = settings_;
  each_rank.batch /= ranks_;
  write_file(file, to_json(each_rank));
}

std::unique_ptr<Checkpoint> RunFolder::checkpoint() {
  check_save(true);
  return checkpoint_.empty() ? nullptr : std::make_unique<Checkpoint>(checkpoint_);
}

void RunFolder::prepare(std::span<const Model> init) {
  if (journal_ || (finished_ && checkpoint_.empty())) return;
  for (const fs::path& folder : {path(), path() / kEarlier, best_folder(path()), init_folder(path()),
                                 Journal::sheet_path(path(), 0).parent_path()}) {
    remove_files(folder, is_own_leftover);
  }
  fs::remove(path() / kIncoming);
  write_config();
  if (const std::unique_ptr<Checkpoint> latest = checkpoint()) {
    repair(*latest);
    journal_ = std::make_unique<Journal>(path(), steps_, latest->state().mark);
    return;
  }
  remove_files(init_folder(path()), is_model);
  for (const Model& model : init) {
    fs::create_directories(init_folder(path()));
    write_file(model_path_of(init_folder(path()), model.info()), model.file().text(), AtomicFile::Durability::synced);
  }
  journal_ = std::make_unique<Journal>(path(), 0, JournalMark());
}

void RunFolder::repair(const Checkpoint& latest) {
  // Or the next save would keep the damaged file as the previous checkpoint, in place of the sound one.
  if (!fallback_reason_.empty()) {
    checkpoint_ = path() / kCheckpoint;
    if (fs::exists(checkpoint_)) fs::rename(checkpoint_, path() / kDamaged);
    fs::rename(path() / kPrevious, checkpoint_);
  }
  const fs::path model = model_path_of(path(), latest.info());
  if (is_behind(model, latest)) latest.export_model(model);
  inherit_models(path(), settings_);
}

void RunFolder::save(Snapshot snapshot, const ModelInfo& info, const RunState& state, bool keep) {
  check_save(true);
  saving_ = std::async(std::launch::async, write_files, path(), std::move(snapshot), info, state, keep);
  checkpoint_ = path() / kCheckpoint;
}

void RunFolder::check_save(bool wait) {
  if (saving_.valid() && (wait || saving_.wait_for(std::chrono::seconds(0)) == std::future_status::ready))
    saving_.get();
}

}  // namespace pmc
