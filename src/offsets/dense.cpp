#include <algorithm>
#include <climits>
#include <future>

#include "core/notes.hpp"
#include "offsets/checks.hpp"
#include "offsets/shared.hpp"
#include "offsets/tracking.hpp"

namespace wavefold::offsets {

std::vector<Offset> Field::totals() const {
  std::vector<Offset> offsets(matches.size());
  std::ranges::transform(matches, offsets.begin(), &Match::total);
  return offsets;
}

std::int64_t Field::count(Status status) const { return counts().at(static_cast<std::size_t>(status)); }

StatusCounts Field::counts() const {
  StatusCounts all{};
  for (const Match& match : matches) ++all.at(static_cast<std::size_t>(match.estimate.status));
  return all;
}

namespace {

/// A job's rounds, in this process or on a cluster.
class Rounds {
 public:
  Rounds(const Image& reference, const Image& secondary, const Options& options, const Execution& execution)
      : options_(options),
        parts_{Part{reference}, Part{secondary}},
        tracking_(outline_of(parts_[0]), outline_of(parts_[1]), options),
        resources_(resolve_device_for(execution, device_of(reference.samples))) {
    warn_of_no_window_inside(tracking_.layout(), execution.warning);
  }

  /// A GPU starts with the fill that a sample shows, while the host looks at the whole. Seldom does that
  /// find another, and the job starts again.
  Field alone(const ProgressCallback& progress) {
    constexpr int kSampled = 16;
    constexpr int kMostThreadsAside = 4;
    const int threads = resources_.threads();
    start_cells();
    tracking_.warn_of(images(), resources_.execution().warning);
    if (!starts_on_sample()) return track(tally(threads), progress);
    const Fill sample = tally(threads, kSampled);
    const std::shared_future<Fill> whole =
        std::async(std::launch::async, [&] { return tally(std::min(threads, kMostThreadsAside)); });
    struct OtherFill {};
    const auto confirm = [&] {
      if (!std::ranges::equal(sample, whole.get(), {}, &FillTally::found, &FillTally::found))
        throw OtherFill();
    };
    try {
      return track(sample, progress, confirm);
    } catch (const OtherFill&) {
      return track(whole.get(), progress);
    }
  }

  /// A part is a run of whole rows of the grid.
  Field shared(Sharing& sharing) {
    const auto on_a_worker = [&](std::string_view activity, const auto& step) {
      std::tie(recipe_, cells_) = read_notes<Recipe, Cell>(sharing.once(activity, [&] {
        step();
        return noted(recipe_, cells_);
      }));
    };
    on_a_worker("inspecting", [&] {
      start_cells();
      tracking_.warn_of(images(), resources_.execution().warning);
      recipe_ = tracking_.decide(images(), tally(resources_.threads()), resources_);
      tracking_.search_coarsely(scene_with({}), cells(), resources_);
    });
    const std::int64_t columns = tracking_.layout().shape.col;
    const std::int64_t run =
        round_up(std::clamp<std::int64_t>(std::ssize(cells_) / 64, 64, 1 << 16), columns);
    for (int round = 0; round < tracking_.rounds(); ++round) {
      std::optional<std::optional<MotionField>> motion;
      sharing.share(
          "matching", ceil_div<std::int64_t>(std::ssize(cells_), run),
          [&](std::int64_t index, const Sharing::Put& put) {
            if (!motion) motion = tracking_.motion_of(recipe_, cells_);
            std::vector own(cells_.begin() + index * run,
                            cells_.begin() + std::min(std::ssize(cells_), (index + 1) * run));
            tracking_.match(round, scene_with(*motion), own, resources_, {});
            put(noted(index, own));
          },
          [&](std::int64_t index, std::string_view record) {
            const std::vector<Cell> own = read_notes<std::int64_t, Cell>(record).second;
            require(index * run + std::ssize(own) <= std::ssize(cells_),
                    "a part of the job's store is damaged");
            std::ranges::copy(own, cells_.begin() + index * run);
          });
      on_a_worker("judging", [&] { tracking_.conclude(round, images(), recipe_, cells_, resources_); });
    }
    return finish(sharing.devices());
  }

 private:
  using Fill = std::array<FillTally, 2>;

  static Outline outline_of(const Part& part) {
    return {shape_of(part.image.samples), part.is_complex(), part.image.origin};
  }

  [[nodiscard]] Tracking::Images images() const {
    return {[this](Region /*region*/) -> const Part& { return parts_[0]; },
            [this](Region /*region*/) -> const Part& { return parts_[1]; }};
  }

  [[nodiscard]] Scene scene_with(const std::optional<MotionField>& motion) const {
    return {parts_[0], parts_[1], recipe_.treatments, motion ? &*motion : nullptr};
  }

  [[nodiscard]] bool starts_on_sample() const {
    constexpr std::int64_t kLeastSamples = 1 << 24;
    const auto is_in_host = [](const Part& part) {
      const auto* array = std::get_if<ArrayView>(&part.image.samples);
      return array != nullptr && !array->device.is_cuda();
    };
    return tracking_.finds_fill() && resources_.best_config().device.is_cuda() &&
           resources_.execution().memory_limit == 0 && std::ranges::all_of(parts_, is_in_host) &&
           element_count(shape_of(parts_[0].image.samples)) >= kLeastSamples;
  }

  [[nodiscard]] Fill tally(int threads, int nth = 1) const {
    Fill fill{};
    for (int side = 0; side < 2; ++side) {
      if (const Part& part = parts_.at(side); tracking_.finds_fill() && part.image.may_have_fill)
        fill.at(side) = FillTally::of_whole(part, threads, tally_bytes_, nth);
    }
    return fill;
  }

  /// Another thread makes the cells while the job starts. A stable mask is checked on them at once.
  void start_cells() {
    coming_cells_ = std::async(resources_.threads() > 1 ? std::launch::async : std::launch::deferred,
                               [this] { return tracking_.first_cells({{}, tracking_.layout().shape}); });
    if (options_.stable_mask) tracking_.mark_stable(cells(), *options_.stable_mask, {});
  }

  std::vector<Cell>& cells() {
    if (coming_cells_.valid()) cells_ = coming_cells_.get();
    return cells_;
  }

  /// Nothing is told, and no cell is changed, before `confirm` has returned.
  Field track(
      const Fill& fill, const ProgressCallback& progress, const std::function<void()>& confirm = [] {}) {
    recipe_ = tracking_.decide(images(), fill, resources_);
    // Each pass of deformation counts the windows anew, and retries count for nothing.
    const auto windows = static_cast<double>(tracking_.layout().matches.size());
    const double total = std::min<double>(windows * (1 + options_.deform), INT_MAX);
    const int rounds_in_pass = tracking_.rounds() / (1 + options_.deform);
    for (int round = 0; round < tracking_.rounds(); ++round) {
      const int passes = round / rounds_in_pass;
      const auto tell = [&](int done, int /*due*/) {
        confirm();
        const double in_pass = round % rounds_in_pass == 0 ? done : windows;
        if (progress)
          progress(static_cast<int>(std::min(passes * windows + in_pass, total)), static_cast<int>(total));
      };
      if (round == 0) {
        const std::vector<Match> first = tracking_.match_first(scene_with({}), resources_, tell);
        confirm();
        Tracking::take_first(first, cells(), resources_.threads());
      } else {
        const std::optional<MotionField> motion = tracking_.motion_of(recipe_, cells_);
        tracking_.match(round, scene_with(motion), cells_, resources_, tell);
      }
      tracking_.conclude(round, images(), recipe_, cells_, resources_);
    }
    return finish(resources_.devices());
  }

  [[nodiscard]] Field finish(std::vector<Device> workers) const {
    Field field = tracking_.finish(recipe_, cells_, resources_.threads());
    field.workers = std::move(workers);
    warn_of_equal_windows(field, resources_.execution().warning);
    warn_of_failures(field.counts(), resources_.execution().warning);
    return field;
  }

  const Options& options_;
  std::array<Part, 2> parts_;
  Tracking tracking_;
  blocks::Resources resources_;
  double tally_bytes_ = resources_.room_on(Device::cpu()) / 2;
  Recipe recipe_;
  std::vector<Cell> cells_;
  std::future<std::vector<Cell>> coming_cells_;
};

}  // namespace

Field dense(const Image& reference, const Image& secondary, const Options& options,
            const Execution& execution, const ProgressCallback& progress, Sharing* sharing) {
  check_image(reference, "the reference");
  check_image(secondary, "the secondary");
  Rounds rounds(reference, secondary, options, execution);
  return sharing != nullptr ? rounds.shared(*sharing) : rounds.alone(progress);
}

Field dense(const Image& reference, const Image& secondary, const Options& options,
            const Execution& execution, const ProgressCallback& progress) {
  return dense(reference, secondary, options, execution, progress, nullptr);
}

}  // namespace wavefold::offsets
