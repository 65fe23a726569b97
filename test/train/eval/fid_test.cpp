#include <algorithm>
#include <cmath>

#include "pmc/test/apps/programs.hpp"
#include "pmc/test/train/eval/seeded.hpp"
#include "pmc/train/eval/quality.hpp"
#include "pmc/train/image/png.hpp"

namespace pmc::test {
namespace {

using nlohmann::json;

struct Scoring : Programs {
  Outcome fid(const Words& more, const fs::path& weights = inception_file()) const {
    return run(Words{"pmc_eval", "fid", "--inception", weights, "--cache", folder / "cache", "--threads", "1"} + more);
  }
  json scores(const Words& more, const fs::path& weights = inception_file()) const {
    const Outcome outcome = fid(more + Words{"--json"}, weights);
    INFO(outcome.err);
    REQUIRE(outcome.status == 0);
    return json::parse(outcome.out);
  }
  fs::path images(const std::string& name, int first_seed, int count) const {
    fs::create_directories(folder / name);
    for (int i = 0; i < count; ++i) {
      write_png(folder / name / (std::to_string(i) + ".png"), noise_image(first_seed + i, 8 + i, 8));
    }
    return folder / name;
  }
  TrainOptions scored_run(const fs::path& run) const {
    TrainOptions options = tiny_options(run);
    options.settings.config.sizes = {16};
    options.settings.config.learning_rate = 0.01;
    options.settings.epochs = {2};
    options.crops.cache_folder = folder / "cache";
    options.scoring = {.inception = inception_file(), .every = 6, .protocol = {.people = 4, .codes = 1}};
    return options;
  }
};

std::vector<json> scored_rows(const fs::path& run) {
  std::vector<json> rows;
  for (const json& row : log_rows(run)) {
    if (row.contains("person_kid"))
      rows.push_back({row.at("step"), row.at("person_kid"), row.at("best"), row.at("d_img")});
  }
  return rows;
}

}  // namespace

TEST_CASE("the features are those of pytorch-fid's network") {
  const auto device = make_cpu_device(1);
  const std::vector images{noise_image(0, 64, 64), noise_image(1, 331, 150)};
  // The fifth is alone in its batch.
  const Features found =
      Inception(*device, inception_file()).features({5, [&](std::size_t i) { return images[i % 2]; }});
  const json expected = json::parse(contents(source_path("test/train/eval/fixtures/features.json")));
  REQUIRE(found.rows() == 5);
  for (std::size_t row = 0; row < found.rows(); ++row) {
    REQUIRE(expected[row % 2].size() == found.width / 8);
    for (std::size_t i = 0; i < found.width; i += 8) {
      CHECK(std::abs(found.row(row)[i] - expected[row % 2][i / 8].get<float>()) <= 1e-4);
    }
  }
}

TEST_CASE_METHOD(Scoring, "cached features serve only the same pixels, and a damaged entry is made again") {
  const auto device = make_cpu_device(1);
  Inception inception(*device, inception_file(), {.cache_folder = folder / "cache", .threads = 1});
  Image image = noise_image(0, 6, 4);
  int reads = 0;
  const auto features = [&] {
    reads = 0;
    return inception.cached_features({1, [&](std::size_t) { return ++reads, image; }}).values;
  };
  const std::vector<float> first = features();
  CHECK((features() == first && reads == 1));

  const fs::path entry = *fs::directory_iterator(folder / "cache");
  std::string bytes = contents(entry);
  bytes.back() ^= 1;
  write_file(entry, bytes);
  CHECK((features() == first && reads == 2));

  std::swap(image.width, image.height);
  CHECK(features() != first);
  std::swap(image.width, image.height);
  image.pixels.back().blue ^= 0x80U;
  CHECK(features() != first);
}

TEST_CASE_METHOD(Scoring, "two folders are scored, and only pytorch-fid's file is called comparable") {
  const Words folders{images("real", 0, 3), images("made", 10, 4)};
  const json report = scores(folders);
  CHECK(report.at("fid") > 0);
  CHECK((report.at("kid_low") < report.at("kid") && report.at("kid") < report.at("kid_high")));
  CHECK((report.at("real") == 3 && report.at("generated") == 4 && report.at("small_set") == true));
  CHECK(report.at("inception").at("comparable") == false);
  CHECK(!report.contains("warning"));
  for (int i = 0; i < 4; ++i) write_png(folder / "made" / (std::to_string(i) + ".png"), noise_image(i, 32, 32));
  CHECK_THAT(scores(folders).at("warning").get<std::string>(), says("about 8 pixels a side and the generated ones 32"));

  const auto device = make_cpu_device(1);
  const auto comparable = [&](int classes, const std::string& sha256) {
    write_inception_file(folder / "other.safetensors", classes, {{"source_sha256", sha256}});
    return Inception(*device, folder / "other.safetensors").origin().comparable;
  };
  const std::string published = "6726825d0af5f729cebd5821db510b11b1cfad8faad88a03f1befd49fb9129b2";
  CHECK(comparable(1008, published));
  CHECK(!comparable(1008, "0123"));
  CHECK(!comparable(1000, published));
}

TEST_CASE_METHOD(Scoring, "bad input to pmc_eval fid gets a message") {
  const fs::path real = images("real", 0, 3), made = images("made", 10, 3);
  check_refused(fid({real, folder / "absent"}), "absent is not a folder");
  check_refused(fid({real, images("few", 0, 2)}), "few has 2 images, and a score needs 3");
  write_file(folder / "weights.pth", "PK, and more of a zip file");
  check_refused(fid({real, made}, folder / "weights.pth"), "convert_inception.py");
  write_safetensors(folder / "other.safetensors", {});
  check_refused(fid({real, made}, folder / "other.safetensors"), "there is no tensor Conv2d_1a_3x3.conv.weight");
  write_file(made / "1.png", contents(made / "1.png").substr(0, 60));
  check_refused(fid({made, real}), "1.png");
  write_file(real / "more.webp", "RIFF");
  check_refused(fid({real, real}), "more.webp is not a PNG or JPEG");
  check_refused(fid({"--model", real, "--data", data}), "holds no model");
  for (const Words& usage : {Words{}, {real}, {"--model", real}, {real, made, "--codes", "2"}}) {
    CHECK(fid(usage).status == 2);
  }
  check_refused(train({"--inception", folder / "weights.pth"}), "convert_inception.py");
  CHECK(!fs::exists(out));
}

TEST_CASE_METHOD(Scoring, "without a validation split, a model is scored on training people, and the report says so") {
  REQUIRE(train({"--set", "sizes=16"}).status == 0);
  for (const char* kind : {"leftImg8bit", "gtFine"}) fs::remove_all(data / kind / "val");
  const Outcome outcome = fid({"--model", out, "--data", data, "--people", "4", "--codes", "2"});
  for (const char* words : {"4 people of the train split, 8 generated", "memorises", "Person alone", "Diversity",
                            "The set is small", "background is copied", "NOT comparable", "without antialiasing"}) {
    CHECK_THAT(outcome.out, says(words));
  }
}

TEST_CASE_METHOD(Scoring, "a scored run keeps its best model, learns the same, and misses no score when stopped") {
  TrainOptions options = scored_run(out);
  test::train(options);
  const std::vector<json> rows = scored_rows(out);
  REQUIRE(rows.size() >= 3);
  const json& lowest = *std::ranges::min_element(rows, {}, [](const json& row) { return row[1].get<double>(); });
  const json best = scores({"--model", out / "best", "--data", data, "--people", "4", "--codes", "1"});
  CHECK((best.at("step") == lowest[0] && lowest[2] == true));
  CHECK(std::abs(best.at("person").at("kid").get<double>() / lowest[1].get<double>() - 1) < 1e-5);

  TrainOptions plain = scored_run(folder / "plain");
  plain.scoring = {};
  test::train(plain);
  CHECK(models_of(plain.out) == models_of(out));

  const TrainOptions broken = scored_run(folder / "broken");
  bool scoring = false;
  test::train(broken, {.should_stop = [&] { return scoring; }, .scoring = [&](auto, auto) { scoring = true; }});
  CHECK(Model(broken.out / "checkpoint.safetensors").info().step == 5);
  // As after a kill between the best model and its checkpoint.
  TrainOptions to_first_score = broken;
  to_first_score.max_steps = 6;
  test::train(to_first_score);
  REQUIRE(exists(broken.out / "best"));
  fs::remove(broken.out / "checkpoint.safetensors");
  test::train(broken);
  CHECK(scored_rows(broken.out) == rows);
  CHECK(models_of(broken.out) == models_of(out));
  CHECK(models_of(broken.out / "best") == models_of(out / "best"));
}

TEST_CASE_METHOD(Scoring, "a best model that was scored another way is moved aside, and never replaced") {
  TrainOptions options = scored_run(out);
  options.max_steps = 6;
  test::train(options);
  const std::string first = contents(out / "best/model-16.safetensors");
  options.max_steps = 12;
  options.scoring.protocol.people = 3;
  test::train(options);
  CHECK(Model(out / "best/model-16.safetensors").info().step == 12);
  CHECK(contents(out / "earlier/model-16-step-0000006.safetensors") == first);

  fs::create_directories(options.out = folder / "new");
  fs::rename(out / "best", options.out / "best");
  CHECK_THROWS_WITH(test::train(options), says("holds another run's models"));
}

TEST_CASE_METHOD(Scoring, "a stage that was not scored has its last model among the best") {
  TrainOptions options = tiny_options(out);
  options.settings.config.sizes = {16, 32};
  test::train(options);
  options.init = std::exchange(options.out, folder / "second");
  options.settings.epochs = {0, 1};
  options.scoring = {.inception = inception_file(), .every = 1000, .protocol = {.people = 3, .codes = 1}};
  test::train(options);
  CHECK(open_models(options.out / "best").size() == 2);
  CHECK(contents(options.out / "best/model-16.safetensors") == contents(out / "model-16.safetensors"));
}

TEST_CASE("the time left is of the whole run") {
  const Scratch folder;
  TrainOptions options = tiny_options(folder / "run");
  std::optional<TrainProgress> first;
  train(options,
        {.progress = [&](const TrainProgress& progress) { first = progress; }, .should_stop = [] { return true; }});
  const TrainProgress seen = first.value_or(TrainProgress());
  // Later stages have larger images, so their steps count for more than one.
  CHECK(seen.seconds_left * seen.steps_per_second > 2 * static_cast<double>(seen.run_steps));
}

}  // namespace pmc::test
