#include "pmc/engine/backends/cuda_choices.hpp"

#include <nlohmann/json.hpp>

#include "pmc/engine/file.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/kernels_version.hpp"

namespace pmc {

ChoicesFile::ChoicesFile(const std::string& platform, std::function<void(const std::string&)> warn)
    : warn_(std::move(warn)) {
  if (const std::filesystem::path folder = user_cache_folder(); !folder.empty()) {
    path_ = folder / formatted("cuda-{:016x}.json", std::hash<std::string>()(platform + kKernelsVersion));
  }
}

Choices ChoicesFile::load() {
  try {
    known_ = nlohmann::json::parse(MappedFile(path_).text()).get<Choices>();
  } catch (const std::exception&) {
    known_.clear();
  }
  return known_;
}

void ChoicesFile::save(const Choices& choices) {
  if (path_.empty() || choices == known_) return;
  Choices all = choices;
  all.merge(load());
  known_ = choices;
  try {
    std::filesystem::create_directories(path_.parent_path());
    write_file(path_, nlohmann::json(all).dump(1));
  } catch (const std::exception& error) {
    warn_(formatted("The tuner's choices are not kept: {}", error.what()));
    path_.clear();
  }
}

}  // namespace pmc
