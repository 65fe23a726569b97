#include "pmc/train/augment/pipeline.hpp"

#include <deque>
#include <future>
#include <numeric>

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/parallel.hpp"
#include "pmc/train/stopwatch.hpp"
#include "pmc/train/workers.hpp"

namespace pmc {
namespace {

/// Each holds a frame or two in memory.
constexpr int kMostWorkers = 32;
/// A run gives up after a whole round of the sources without room, but not after fewer tries than this.
constexpr std::size_t kLeastPatience = 20;

class Pipeline {
 public:
  Pipeline(const Scenes& scenes, const Habits& habits, const Output& output, const AugmentOptions& options,
           AugmentReport& report)
      : scenes_(scenes),
        habits_(habits),
        output_(output),
        options_(options),
        report_(report),
        order_(scenes.count()),
        workers_(std::min(thread_count(options.threads), kMostWorkers)) {
    // Shuffled, so that a short run is not all of one city.
    std::iota(order_.begin(), order_.end(), 0);
    Random(options.seed, "sources").shuffle(std::span(order_));
  }

  std::vector<std::size_t> run(Composer& composer) {
    const std::size_t depth = workers_.count() + composer.frames_at_once();
    std::vector<std::size_t> made;
    std::vector<Draft> drafts;
    for (std::size_t attempt = 0, failures = 0; made.size() < report_.frames; ++attempt) {
      while (planning_.size() < std::min(depth, report_.frames - made.size())) {
        planning_.push_back(workers_.submit([this, ahead = attempt + planning_.size()] { return plan(ahead); }));
      }
      std::optional<Draft> draft = pop(planning_);
      if (draft && draft->people.empty()) {
        ++report_.without_room;
        if (++failures >= std::max(scenes_.count(), kLeastPatience)) throw no_room();
        continue;
      }
      failures = 0;
      if (made.size() < options_.previews) last_previewed_ = attempt;
      made.push_back(attempt);
      report_.frames_kept += !draft;
      if (draft) drafts.push_back(std::move(*draft));
      if (drafts.size() == composer.frames_at_once() || made.size() == report_.frames)
        paint_and_write(composer, std::exchange(drafts, {}));
      while (writing_.size() > depth) pop(writing_);
      options_.progress("Augmenting", made.size(), report_.frames);
    }
    while (!writing_.empty()) pop(writing_);
    return made;
  }

 private:
  template <class Result>
  static Result pop(std::deque<std::future<Result>>& queue) {
    std::future<Result> first = std::move(queue.front());
    queue.pop_front();
    return first.get();
  }

  /// Nothing if the frame has been written before.
  std::optional<Draft> plan(std::size_t attempt) const {
    const std::size_t index = order_[attempt % order_.size()];
    Draft draft{attempt, &scenes_.sources()[index]};
    if (output_.has(attempt, *draft.source)) return std::nullopt;
    {
      const TimedScope reading(report_.seconds.read);
      draft.scene = scenes_.read(index, Dataset::Parts::all);
    }
    const TimedScope placing(report_.seconds.place);
    draft.people = Placer(habits_, options_.placement, options_.seed).place(draft.scene, attempt);
    return draft;
  }

  void paint_and_write(Composer& composer, std::vector<Draft> drafts) {
    {
      const TimedScope painting(report_.seconds.paint);
      composer.paint(drafts);
    }
    for (Draft& draft : drafts) {
      const bool with_preview = last_previewed_ && draft.attempt <= *last_previewed_;
      writing_.push_back(workers_.submit([this, with_preview, painted = std::move(draft)]() mutable {
        const TimedScope writing(report_.seconds.write);
        Draft freed_when_written = std::move(painted);
        output_.write(freed_when_written, with_preview);
      }));
    }
  }

  Error no_room() const {
    const auto& [people, height, visibility] = options_.placement;
    return Error(formatted(
        "no frame of {} has free ground for {} or more people of {} to {} pixels who are {:.15g} to {:.15g} "
        "visible; widen --heights or --visibility, or lower --people",
        scenes_.dataset().root().string(), people.low, height.low, height.high, visibility.low, visibility.high));
  }

  const Scenes& scenes_;
  const Habits& habits_;
  const Output& output_;
  const AugmentOptions& options_;
  AugmentReport& report_;
  std::vector<std::size_t> order_;
  std::optional<std::size_t> last_previewed_;
  std::deque<std::future<std::optional<Draft>>> planning_;
  std::deque<std::future<void>> writing_;
  Workers workers_;  // Last, so that a fault waits for the jobs before anything that they use goes.
};

}  // namespace

std::vector<std::size_t> make_frames(const Scenes& scenes, const Habits& habits, Composer& composer,
                                     const Output& output, const AugmentOptions& options, AugmentReport& report) {
  return Pipeline(scenes, habits, output, options, report).run(composer);
}

}  // namespace pmc
