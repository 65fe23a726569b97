#include "pmc/kernels/format.hpp"
#include "pmc/test/apps/programs.hpp"
#include "pmc/train/data/demo.hpp"
#include "pmc/train/image/png.hpp"

namespace pmc::test {

TEST_CASE_METHOD(Programs, "pmc_train runs five phases, and pmc_sample paints at any stage") {
  REQUIRE(train().status == 0);
  std::vector<std::pair<int, bool>> phases;
  for (const auto& row : log_rows(out)) phases.emplace_back(row.at("stage"), row.at("joint"));
  CHECK(phases == decltype(phases){{1, false}, {2, false}, {2, true}, {3, false}, {3, true}});
  CHECK(snapshot(out / "samples").size() == 5);
  const auto finished = snapshot(out);
  CHECK_THAT(run(Words{"pmc_train", "--out", out, "--config", out / "config.json"} + common()).err, says("finished"));
  CHECK(snapshot(out) == finished);

  const Outcome last = sample(out, {"--json", "--interpolate", "4", "--people", "2"});
  REQUIRE(last.status == 0);
  CHECK(nlohmann::json::parse(last.out).at("people") == 2);
  const auto images = snapshot(folder / "samples/64");
  REQUIRE(images.size() == 2 * 5);
  CHECK(read_png(folder / "samples/64" / images.begin()->first).width == 64);
  const auto columns = [&](const std::string& sheet) { return read_png(folder / "samples" / sheet).width / 64; };
  CHECK(columns("sheet-64-001.png") == 2 + 5);
  CHECK(columns("interpolation-64-001.png") == 2 + 4);

  REQUIRE(sample(out, {"--stage", "1", "--codes", "1"}).status == 0);
  const auto by_stage = snapshot(folder / "samples/16");
  REQUIRE(sample(out / "model-16.safetensors", {"--codes", "1"}).status == 0);
  CHECK(snapshot(folder / "samples/16") == by_stage);
}

TEST_CASE_METHOD(Programs, "stage 2 trains through a VGG file with timm's names") {
  const layers::Vgg network = GENERATE(layers::Vgg::vgg16, layers::Vgg::vgg19);
  const Words two_stages{"--set", "sizes=[64,128]", "batch=1"};
  check_refused(train(two_stages), "--vgg FILE");
  write_safetensors(folder / "other", {{"features.0.bias", {3}, std::vector<float>(3)}});
  check_refused(train(two_stages + Words{"--vgg", folder / "other"}), "other: features.0.bias has the shape [3]");
  CHECK(!fs::exists(out));

  write_vgg_file(folder / "vgg", network, 0);
  const Words with_vgg = two_stages + Words{"--vgg", folder / "vgg"};
  const std::size_t stage_1 = TrainingData(Dataset::open(data), {.config = {.sizes = {64}}}, {}).counts().front();
  REQUIRE(train(with_vgg + Words{"--max-steps", std::to_string(stage_1 + 1)}).status == 0);
  const auto rows = log_rows(out);
  CHECK(!rows.front().contains("vgg"));
  CHECK(rows.back().at("vgg") > 0.01);
  CHECK(!SafetensorsFile(out / "checkpoint.safetensors").contains("vgg.features.0.weight"));

  write_vgg_file(folder / "vgg", network, 1);
  check_refused(train(with_vgg), "not the weights that");
  fs::resize_file(folder / "vgg", 1'000'000);
  check_refused(train(with_vgg), "vgg: the file is cut off");
}

TEST_CASE_METHOD(Programs, "a run keeps the VGG that it started with, even before a stage has used it") {
  write_vgg_file(folder / "16", layers::Vgg::vgg16, 0);
  write_vgg_file(folder / "19", layers::Vgg::vgg19, 0);
  const auto [first, other] = GENERATE(std::pair{"16", "19"}, std::pair{"19", "16"});
  const auto until = [&](const char* step, const char* vgg) {
    return train({"--set", "sizes=[64,128]", "--max-steps", step, "--vgg", folder / vgg});
  };
  REQUIRE(until("1", first).status == 0);
  if (first == std::string_view("19")) {  // As the releases that knew no other network wrote it.
    rewrite(out / "checkpoint.safetensors", [](NamedTensor&, Metadata& metadata) { metadata.erase("vgg_layers"); });
  }
  const auto before = snapshot(out);
  check_refused(until("2", other), formatted("{}: this is VGG-{}, and {} was started with VGG-{}",
                                             (folder / other).string(), other, out.string(), first));
  CHECK(snapshot(out) == before);
  CHECK_THAT(until("2", first).err, says("Resuming after step 1") && says("Saved at step 2"));
}

TEST_CASE_METHOD(Programs, "bad input is refused before training, and leaves no run") {
  SECTION("a wrong folder") {
    data = folder / "empty";
    fs::create_directory(data);
    check_refused(train(), data);
  }
  SECTION("a missing file") {
    const fs::path file = file_ending("_leftImg8bit.png");
    fs::remove(file);
    check_refused(train(), file.filename().string().substr(0, 15));
  }
  SECTION("a cut-off file") {
    const fs::path file = file_ending("_leftImg8bit.png");
    fs::resize_file(file, fs::file_size(file) / 2);
    check_refused(train(), file);
  }
  SECTION("a map of another size") {
    write_png(file_ending("_labelIds.png"), Raster<std::uint8_t>(10, 10, 7));
    check_refused(train(), file_ending("_labelIds.png"));
  }
  SECTION("a stage with nobody in it") {
    write_demo_dataset(data, {.train_frames = 2, .val_frames = 0, .width = 200, .height = 80});
    check_refused(train(), "stage 3 has nobody to train on");
  }
  SECTION("an unknown setting") { check_refused(train({"--set", "epoch=3"}), "did you mean \"epochs\""); }
  SECTION("a GPU that is not there") { check_refused(train({"--device", "cuda:99"}), "--device"); }
  SECTION("wrong usage") { CHECK(train({"--max-steps", "-1"}).status == 2); }
  CHECK(!fs::exists(out));
}

TEST_CASE_METHOD(Programs, "an --out that holds something else is refused, and is left as it was") {
  REQUIRE(train({"--max-steps", "2"}).status == 0);
  Words more;
  std::string cause;
  std::optional<RunFolder> other_trainer;
  SECTION("other settings") { more = {"--seed", "1"}, cause = "seed is 0 there and 1 here"; }
  SECTION("other data") {
    write_demo_dataset(data, {.train_frames = 2, .val_frames = 1, .seed = 1});
    cause = "a run on other crops";
  }
  SECTION("models whose checkpoint was deleted") {
    fs::remove(out / "checkpoint.safetensors");
    cause = "models but no checkpoint";
  }
  SECTION("a damaged checkpoint") {
    fs::resize_file(out / "checkpoint.safetensors", 50'000);
    cause = "checkpoint.safetensors: the file is cut off";
  }
  SECTION("another trainer") {
    other_trainer.emplace(out, open_models(out).back().info().settings);
    cause = "another pmc_train is using";
  }
  const auto before = snapshot(out);
  check_refused(train(more), cause);
  CHECK(snapshot(out) == before);
}

TEST_CASE_METHOD(Programs, "--init takes the model's settings, and refuses a model of another shape") {
  REQUIRE(train({"--max-steps", "3"}).status == 0);
  const Words second = Words{"pmc_train", "--out", folder / "second"} + common();
  const Words init{"--init", out};
  check_refused(run(second + init + Words{"--set", "width=8"}),
                "model-16.safetensors is a model of another shape (width is 4 there");
  REQUIRE(run(second + init + Words{"--max-steps", "1"}).status == 0);
  CHECK(contents(folder / "second/config.json") == contents(out / "config.json"));
  check_refused(run(second + Words{"--init", out / "model-16.safetensors"}), "was started from " + out.string());

  fs::remove_all(out);
  CHECK_THAT(run(second + init).err, says("The run is finished"));
}

TEST_CASE_METHOD(Programs, "stages of 0 epochs keep the models of --init") {
  REQUIRE(train().status == 0);
  const fs::path first = std::exchange(out, folder / "second");
  check_refused(train({"--set", "epochs=[0,0,1]"}), "stage 1 has 0 epochs");
  check_refused(train({"--set", "epochs=[0,0,1]", "--init", first / "model-16.safetensors"}), "stage 2 has 0 epochs");
  REQUIRE(train({"--set", "epochs=[0,0,1]", "--init", first}).status == 0);
  CHECK(log_rows(out).front().at("stage") == 3);
  for (const int size : {16, 32, 64})
    CHECK((contents(model_path(out, size)) == contents(model_path(first, size))) == (size < 64));
  const auto frozen = [](const fs::path& run) { return Model(model_path(run, 64)).values("g1.out.bias", {3}); };
  CHECK(frozen(out) == frozen(first));

  // One file holds the earlier stages too, and pmc_augment needs a model of each size.
  out = folder / "third";
  REQUIRE(train({"--set", "epochs=[0,0,1]", "--init", model_path(first, 64)}).status == 0);
  const std::vector<Model> models = open_models(out);
  REQUIRE(models.size() == 3);
  CHECK(models[0].values("g1.out.bias", {3}) == frozen(first));
  CHECK(!models[0].file().contains("g2.out.bias"));
  CHECK(run(Words{"pmc_sample", "--model", out, "--stage", "2", "--out", folder / "samples"} + common()).status == 0);
}

TEST_CASE_METHOD(Programs, "a folder with no checkpoint is used, unless something in it would be lost") {
  fs::create_directory(out);
  write_file(out / "config.json", R"({"seed": 5})");
  write_file(out / "log.jsonl", R"({"loss": 1})");
  check_refused(train(), "a log or samples that are not pmc_train's");
  fs::remove(out / "log.jsonl");
  REQUIRE(train({"--config", out / "config.json"}).status == 0);
  CHECK(contents(out / "config.json") == R"({"seed": 5})");

  for (const char* name : {"checkpoint.safetensors", "checkpoint-previous.safetensors"}) fs::remove(out / name);
  const auto finished = snapshot(out);
  CHECK_THAT(train({"--config", out / "config.json"}).err, says("The run is finished"));
  CHECK(snapshot(out) == finished);
}

TEST_CASE_METHOD(Programs, "--dry-run prints each phase, and leaves no run") {
  const Outcome outcome = train({"--dry-run", "--set", "sizes=[16,32]"});
  CHECK(outcome.status == 0);
  CHECK_THAT(outcome.out, says("memory") && says("\n2 joint      32 ") && says("Expected time"));
  CHECK(!fs::exists(out));
}

TEST_CASE_METHOD(Programs, "with no --preset a run keeps its own settings, whatever the default is") {
  REQUIRE(train({"--preset", "paper", "--max-steps", "1"}).status == 0);
  check_refused(train({"--preset", "default"}), "copy_background is false there and true here");
  CHECK_THAT(train({"--max-steps", "2"}).err, says("Resuming after step 1") && says("Saved at step 2"));
}

TEST_CASE_METHOD(Programs, "a run of each released format opens, samples and goes on") {
  for (const auto& fixture : fs::directory_iterator(source_path("test/apps/released"))) {
    if (!fixture.is_directory()) continue;
    CAPTURE(fixture.path());
    fs::remove_all(out);
    fs::copy(fixture.path() / "run", out, fs::copy_options::recursive);
    data = fixture.path() / "data";

    REQUIRE(sample(out, {"--codes", "1", "--people", "1"}).status == 0);
    const Image found = read_png(fs::directory_iterator(folder / "samples/32")->path());
    const Image expected = read_png(fixture.path() / "sample.png");
    REQUIRE(found.bounds() == expected.bounds());
    CHECK(std::ranges::equal(found.pixels, expected.pixels,
                             [](Rgb a, Rgb b) { return std::abs(a.green - b.green) <= 1; }));

    const Outcome resumed = run(Words{"pmc_train", "--out", out, "--config", out / "config.json"} + common());
    CHECK_THAT(resumed.err, says("Resuming after step") && says("The run is finished"));
    CHECK(contents(out / "log.jsonl").starts_with(contents(fixture.path() / "run/log.jsonl")));
  }
  CHECK(fs::exists(out));
}

TEST_CASE_METHOD(Programs, "a report that cannot be written is a fault") {
  check_refused(run({"/bin/sh", "-c", "exec \"$@\" > /dev/full", "sh", program_path("pmc_data"), "check", data,
                     "--json", "--sheet", folder / "sheet.png"}),
                "cannot write to standard output");
}

TEST_CASE_METHOD(Programs, "pmc_sample names a split that the data lacks") {
  for (const char* kind : {"leftImg8bit", "gtFine"}) fs::remove_all(data / kind / "val");
  REQUIRE(train({"--max-steps", "1"}).status == 0);
  check_refused(sample(out, {"--split", "val"}), "has no val frames");
}

TEST_CASE_METHOD(Programs, "pmc_sample refuses what is not a model of its own shape") {
  check_refused(sample(data), "holds no model-SIZE.safetensors");
  check_refused(sample(folder / "absent"), "absent: No such file");
  write_safetensors(folder / "foreign", {});
  check_refused(sample(folder / "foreign"), "foreign: this is not a model");

  REQUIRE(train({"--max-steps", "1"}).status == 0);
  check_refused(sample(out, {"--stage", "2"}), "no model of stage 2, only of stage 1");
  const fs::path model = out / "model-16.safetensors";
  SECTION("another shape") {
    Settings wider = Model(model).info().settings;
    wider.config.width = 6;
    rewrite(model, [&](NamedTensor&, Metadata& metadata) { metadata["settings"] = to_json(wider); });
    check_refused(sample(model), "g1.dec.0.conv1.bias has the shape [4], where [6]");
  }
  SECTION("a later format") {
    rewrite(model, [](NamedTensor&, Metadata& metadata) { metadata["pmc_format"] = "9"; });
    check_refused(sample(model), "upgrade pmc");
  }
  SECTION("a changed bit") {
    std::string bytes = contents(model);
    bytes.back() ^= 1;
    write_file(model, bytes);
    check_refused(sample(model, {"--raw-weights"}), "does not match its checksum");
  }
  CHECK(!fs::exists(folder / "samples"));
}

}  // namespace pmc::test
