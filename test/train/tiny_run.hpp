#pragma once

#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "pmc/train/run/trainer.hpp"

namespace pmc::test {

/// Two drawn training frames and one validation frame, made once. Tests that change them take a copy.
const std::filesystem::path& tiny_data();

/// Three narrow stages of one epoch each, from 16 to 64 pixels, so they need no VGG.
TrainOptions tiny_options(const std::filesystem::path& out);

/// On the CPU, with one thread.
void train(const TrainOptions& options, const TrainObserver& observer = {});

std::vector<nlohmann::json> log_rows(const std::filesystem::path& run);

/// A hash of every file under a folder.
std::map<std::string, std::uint64_t> snapshot(const std::filesystem::path& folder);

/// The same of a run's model files alone.
std::map<std::string, std::uint64_t> models_of(const std::filesystem::path& run);

/// Writes a model or checkpoint again, with valid checksums, after `edit` has seen each tensor and the metadata.
void rewrite(const std::filesystem::path& file, const std::function<void(NamedTensor&, Metadata&)>& edit);

/// Random weights in a file laid out as timm's vgg16.tv_in1k or vgg19.tv_in1k, with its 490 MB classifier as a hole.
void write_vgg_file(const std::filesystem::path& path, layers::Vgg network, std::uint64_t seed);

}  // namespace pmc::test
