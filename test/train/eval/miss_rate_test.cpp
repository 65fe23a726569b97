#include "pmc/train/eval/miss_rate.hpp"

#include <cmath>

#include "pmc/test/train/data/helpers.hpp"

namespace pmc::test {
namespace {

constexpr Rectangle kPerson{100, 100, 40, 100}, kElsewhere{900, 100, 40, 100};

/// 100 frames with one pedestrian each, the first `found` of whom are detected with the score 0.9.
struct Case {
  explicit Case(int found) {
    for (int frame = 0; frame < 100; ++frame) {
      truth.frames.push_back({.boxes = {{kPerson, 100, 1, false}}});
      detections.emplace_back(frame < found, Detection{kPerson, 0.9});
    }
  }

  MissCurve curve(int subset = 0) const { return {truth, detections, kSubsets[subset]}; }
  double rate(int subset = 0) const { return curve(subset).miss_rate().value_or(-1); }
  /// Two, since one false alarm in 100 frames is free.
  void add_confident_pair(const Rectangle& box) { detections[0].insert(detections[0].begin(), 2, {box, 0.99}); }

  Truth truth;
  Detections detections;
};

/// With everybody missed at the first so many of the nine rates of false alarms, and half at the others.
Approx blind_at(int points) { return Approx(100 * std::pow(0.5, (9 - points) / 9.0)); }

struct Files {
  Files() {
    write_file(folder / "truth.json", R"({
      "images": [{"id": 1, "im_name": "a_leftImg8bit.png"}, {"id": 2, "im_name": "b_leftImg8bit.png"}],
      "annotations": [
        {"image_id": 1, "category_id": 1, "ignore": 0, "bbox": [0, 0, 40, 100], "height": 100, "vis_ratio": 1},
        {"image_id": 1, "category_id": 1, "ignore": 1, "bbox": [90, 0, 40, 100], "height": 100, "vis_ratio": 1},
        {"image_id": 2, "category_id": 1, "ignore": 0, "bbox": [0, 0, 40, 100], "height": 100, "vis_ratio": 0.7}]})");
  }

  Outcome score(const std::string& detections, std::vector<std::string> more = {}) const {
    write_file(folder / "found.json", detections);
    more.insert(more.begin(),
                {"pmc_eval", "miss-rate", "--json", "--truth", truth, "--detections", folder / "found.json"});
    return run(more);
  }

  Scratch folder;
  fs::path truth = folder / "truth.json";
};

std::string detection(const std::string& image, const std::string& category = "1") {
  return R"([{"image_id": )" + image + R"(, "category_id": )" + category + R"(, "bbox": [0, 0, 40, 100], "score": 1}])";
}

}  // namespace

TEST_CASE("the miss rate is the geometric mean over nine rates of false alarms") {
  CHECK(Case(0).rate() == 100);
  CHECK(Case(100).rate() == 0);
  Case half(50);
  CHECK(half.rate() == Approx(50));
  half.add_confident_pair(kElsewhere);
  CHECK(half.rate() == blind_at(2));
}

TEST_CASE("a pedestrian is matched once, at an overlap of a half or more") {
  Case half(50);
  SECTION("twice more") {
    half.detections[0].insert(half.detections[0].begin(), 3, {kPerson, 0.99});
    CHECK(half.rate() == Approx(100 * std::pow(0.99, 2 / 9.0) * std::pow(0.5, 7 / 9.0)));
  }
  SECTION("at the bound") {
    half.detections[99] = {{{100, 100, 20, 100}, 0.5}};
    half.detections[98] = {{{100, 100, 19.9, 100}, 0.4}};
    CHECK(half.rate() == Approx(49));
  }
}

TEST_CASE("ignored regions and people outside the subset absorb any number of detections, after real people") {
  Case half(50);
  const Rectangle everywhere{0, 0, 2000, 1000};
  half.truth.frames[0].boxes.insert(half.truth.frames[0].boxes.begin(),
                                    GENERATE_COPY(TrueBox{everywhere, 100, 1, true}, TrueBox{everywhere, 49, 1, false},
                                                  TrueBox{everywhere, 100, 0.64, false}));
  half.add_confident_pair(kElsewhere);
  CHECK(half.rate() == Approx(50));
}

TEST_CASE("detections count from 0.8 of the subset's least height, and only a frame's best 1,000") {
  Case half(50);
  half.add_confident_pair({900, 0, 16, 39.9});
  CHECK(half.rate() == Approx(50));
  half.add_confident_pair({900, 0, 16, 40});
  CHECK(half.rate() == blind_at(2));

  Case crowded(50);
  crowded.detections[0].insert(crowded.detections[0].begin(), 1000, {{0, 0, 1, 1}, 0.99});
  CHECK(crowded.rate() == Approx(51));
}

TEST_CASE("the bootstrap's interval is the binomial one") {
  const auto interval = [](int first, int second) {
    return compare(Case(first).curve(), Case(second).curve(), 2000, 0).value_or(Estimate{1, 1, 1});
  };
  const Estimate gain = interval(50, 70), none = interval(50, 50);
  const double reach = 1.96 * std::sqrt(100 * 0.2 * 0.8);
  CHECK(gain.value == Approx(-20));
  CHECK(gain.low == Approx(-20 - reach).margin(1.5));
  CHECK(gain.high == Approx(-20 + reach).margin(1.5));
  CHECK((none.low == 0 && none.high == 0));
}

TEST_CASE("pmc_eval scores every subset, from frames' ids or names") {
  const Files files;
  const Outcome outcome = files.score(detection(GENERATE("1", "1.0", "\"1\"", "\"a_leftImg8bit\"", "\"a.png\"")));
  REQUIRE(outcome.status == 0);
  const json rates = json::parse(outcome.out);
  CHECK(rates.size() == kSubsets.size());
  CHECK(rates["reasonable"].get<double>() == Approx(50));
  CHECK((rates["bare"] == 0 && rates["partial"] == 100 && rates["heavy"].is_null()));
}

TEST_CASE("pmc_eval compares a second file with the first") {
  const Files files;
  write_file(files.folder / "second.json", detection("1"));
  const json report = json::parse(files.score("[]", {files.folder / "second.json"}).out);
  CHECK(report["reasonable"] == 100);
  CHECK(report["second"]["reasonable"].get<double>() == Approx(50));
  CHECK(report["difference"]["reasonable"]["value"].get<double>() == Approx(-50));
  CHECK((report["difference"]["reasonable"]["low"] == -100 && report["difference"]["reasonable"]["high"] == 0));
}

TEST_CASE("pmc_eval refuses detections that it cannot place") {
  const Files files;
  const auto [text, cause] = GENERATE(table<std::string, std::string>({
      {detection("0"), "for the frame 0, which"},
      {detection("1", "0"), "pass --category"},
      {R"([{"image_id": 1, "category_id": 1, "bbox": [0, 0, 40, 100]}])", "'score' not found"},
      {R"([{"image_id": 1, "category_id": 1, "bbox": [0, 0, -4, 9], "score": 1}])", "is not a box"},
      {"{}", "is not a list of detections"},
  }));
  const Outcome outcome = files.score(text);
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, says("found.json") && says(cause));
  CHECK(files.score(detection("1", "0"), {"--category", "0"}).status == 0);
}

TEST_CASE("Ultralytics' detections meet their frames and category, or are refused") {
  const Files files;
  // As pmc_augment exports them: the names sort as text, and people are YOLO's class 1.
  write_file(files.truth, R"({
    "categories": [{"id": 2, "name": "car"}, {"id": 1, "name": "person"}],
    "images": [{"id": 1, "im_name": "002.png", "yolo_name": "002.png"}, {"id": 2, "im_name": "1.png", "yolo_name": "1.png"}],
    "annotations": [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 40, 100]}]})");
  const auto rate = [&](const std::string& found, const std::vector<std::string>& more = {}) {
    return json::parse(files.score(found, more).out)["reasonable"];
  };
  CHECK(rate(detection(R"(2, "file_name": "002.png")", "2")) == 0);
  CHECK_THAT(files.score(detection("2")).err, says("pass --frames-by"));
  CHECK(rate(detection("2"), {"--frames-by", "name"}) == 0);
  CHECK(rate(detection("2"), {"--frames-by", "id"}) == 100);

  json shifted = json::parse(detection(R"("002")", "2"));
  shifted.push_back({{"image_id", "002"}, {"category_id", 1}, {"bbox", {500, 0, 90, 50}}, {"score", 1}});
  CHECK_THAT(files.score(shifted.dump()).err, says("it is 2 that lies on them; pass --category"));
}

TEST_CASE("a truth's people are those of the category in use, at their own heights") {
  const Files files;
  json truth = json::parse(R"({
    "categories": [{"id": 0, "name": "people"}, {"id": 5, "name": "pedestrian"}],
    "images": [{"id": 1, "height": 480}],
    "annotations": [{"image_id": 1, "category_id": 5, "bbox": [0, 0, 20, 60], "height": 480, "attributes": {"occluded": true}},
                    {"image_id": 1, "category_id": 5, "bbox": [0, 0, 20, 30], "height": 70}]})");
  write_file(files.truth, truth.dump());
  const Truth read = read_truth(files.truth);
  CHECK(read.category == "5");
  CHECK((read.frames.at(0).boxes.at(0).height == 60 && read.frames[0].boxes.at(1).height == 70));
  CHECK_THAT(files.score("[]").err,
             says("their frame's") && says(R"("occluded" is not read)") && says("has no detection"));

  truth["annotations"][0]["category_id"] = 0;
  write_file(files.truth, truth.dump());
  CHECK_THROWS_WITH(read_truth(files.truth), says("--truth-category with one of 0 (people), 5 (pedestrian)"));
  CHECK(read_truth(files.truth, "5").frames.at(0).boxes.size() == 1);
}

#if PMC_WITH_MATIO
TEST_CASE("a .mat file's frames count from 1, and its boxes are not shifted") {
  const Truth truth = read_truth(fixture("anno_train.mat"));
  CHECK(truth.frames.at(1).id == "2");
  CHECK(truth.frames[1].boxes.at(0).box.x == -5);
  CHECK((!truth.frames[0].boxes.at(0).ignored && truth.frames[0].boxes.at(1).ignored));
}
#endif

}  // namespace pmc::test
