#include "pmc/test/apps/programs.hpp"

namespace pmc::test {

TEST_CASE_METHOD(Programs, "each of the paper's systems trains, resumes to the same bits, and samples") {
  const std::string preset = GENERATE("ours-1", "ours-2", "ours-3", "ours-4", "ours-1-no-maps", "ours-1-no-ped",
                                      "ours-1-no-vgg", "pix2pixhd", "ps-gan");
  CAPTURE(preset);
  const Words narrow{"--preset", preset, "--set", "sizes=32", "lambda_vgg=0"};
  REQUIRE(train(narrow).status == 0);
  const auto unbroken = models_of(out);
  const nlohmann::json last = log_rows(out).back();
  CHECK(last.contains("d_ped") == (preset != "ours-1-no-ped" && preset != "pix2pixhd"));
  CHECK(last.contains("features") == (preset == "pix2pixhd"));
  CHECK(last.contains("kl") == preset.starts_with("ours"));

  fs::remove_all(out);
  REQUIRE(train(narrow + Words{"--max-steps", "2"}).status == 0);
  REQUIRE(train(narrow).status == 0);
  CHECK(models_of(out) == unbroken);

  REQUIRE(sample(out, {"--people", "1", "--codes", "2", "--rebuild"}).status == 0);
  CHECK(snapshot(folder / "samples/32").size() == 2);
}

TEST_CASE_METHOD(Programs, "pix2pixHD wants VGG at any size, is not blamed for ignoring codes, and starts no other") {
  const Words baseline{"--preset", "pix2pixhd", "--set", "sizes=32"};
  check_refused(train(baseline), "this baseline needs the weights of VGG-16 or VGG-19");
  REQUIRE(train(baseline + Words{"lambda_vgg=0"}).status == 0);
  CHECK(log_rows(out).back().at("val_spread") == 0);
  CHECK(!log_rows(out).back().contains("warning"));

  const fs::path first = std::exchange(out, folder / "second");
  check_refused(train({"--preset", "ours-1", "--set", "sizes=32", "--init", first}), "system is \"pix2pixhd\" there");
}

}  // namespace pmc::test
