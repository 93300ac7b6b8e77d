#include <algorithm>

#include <numeric>

#include "compare/averager.hpp"
#include "compare/poses.hpp"
#include "compare/power_spectrum.hpp"
#include "compare/scorer.hpp"

namespace wavefold::compare {
namespace {

bool is_better(double a, double b) { return a > b || (std::isnan(b) && !std::isnan(a)); }

Pose pose_of(const Matrix& rotation, const Trial& trial) {
  return {
      .rotation = rotation, .shift = {trial.shift[0], trial.shift[1], trial.shift[2]}, .score = trial.score};
}

class Aligner {
 public:
  Aligner(const Particles& particles, const ArrayView& reference, const AlignOptions& options,
          const Execution& execution, const ProgressCallback& progress)
      : particles_(particles),
        options_(options),
        progress_(progress),
        processor_(execution, particles.device),
        scorer_(processor_, reference, options),
        rotations_(options.rotations) {
    // Near an initial rotation, those of one asymmetric unit no longer cover the others.
    const bool is_global =
        options.max_angle >= 180 && !has_own_rotations_ && initial(0).rotation == kIdentity;
    if (rotations_.empty())
      rotations_ = is_global ? rotations_for(reference.shape, options.step, options.symmetry)
                             : rotations_within(reference.shape, options.step, options.max_angle);
    std::erase_if(rotations_, [&](const Matrix& one) { return !is_in_reach(one, kIdentity); });
    require(!rotations_.empty(), "no rotation is within {} degrees", options.max_angle);
  }

  std::vector<std::vector<Pose>> run() {
    std::vector<std::vector<Pose>> poses;
    for (std::int64_t first = 0; first < particles_.count; first += together()) {
      std::vector<Scorer::Target> targets;
      for (std::int64_t index = first; index < std::min(particles_.count, first + together()); ++index) {
        Array storage;
        const ArrayView particle = particles_.read(index, storage);
        const std::string name = particles_.count > 1 ? particles_.name(index) : "the particle";
        require_same_shape(particle.shape, name, particles_.shape, "the reference");
        targets.push_back(scorer_.prepare(particle, name, measured_.of(index), initial(index).shift));
      }
      const Matrix start = initial(first).rotation;
      const auto rotation = [&](std::size_t i) { return product(rotations_[i], start); };
      const auto trials = try_all(rotations_.size(), rotation, targets, true);
      for (std::size_t i = 0; i < targets.size(); ++i) {
        const double significance = initial(std::ssize(poses)).significance;
        for (Pose& pose : poses.emplace_back(best_poses(trials[i], rotation, targets[i], start)))
          pose.significance = significance;
      }
    }
    return poses;
  }

 private:
  [[nodiscard]] Pose initial(std::int64_t index) const {
    return options_.initial.empty() ? Pose{} : options_.initial[options_.initial.size() > 1 ? index : 0];
  }

  [[nodiscard]] bool is_in_reach(const Matrix& rotation, const Matrix& start) const {
    return angle_between(rotation, start) <= options_.max_angle + 1e-4;
  }

  /// The particles that share each rotated reference.
  [[nodiscard]] std::int64_t together() const {
    constexpr std::int64_t kMostBytes = 256 << 20;
    const std::int64_t bytes =
        8 * element_count(particles_.shape) + std::ssize(rotations_) * std::int64_t{sizeof(Trial)};
    return has_own_rotations_ ? 1 : std::clamp<std::int64_t>(kMostBytes / bytes, 1, 32);
  }

  /// By target, then by rotation.
  template <class Rotation>
  std::vector<std::vector<Trial>> try_all(std::size_t count, const Rotation& rotation,
                                          std::span<const Scorer::Target> targets, bool counts) {
    std::vector<std::vector<Trial>> trials(targets.size());
    for (std::vector<Trial>& own : trials) own.reserve(count);
    const auto rotate_from = [&](std::size_t first) {
      std::vector<Matrix> batch;
      for (std::size_t i = first; i < std::min(count, first + scorer_.capacity()); ++i)
        batch.push_back(rotation(i));
      if (!batch.empty()) scorer_.rotate(batch);
    };
    rotate_from(0);
    for (std::size_t first = 0; first < count; first += scorer_.capacity()) {
      const auto scored = scorer_.score(targets, [&] { rotate_from(first + scorer_.capacity()); });
      for (std::size_t i = 0; i < targets.size(); ++i)
        std::ranges::copy(scored[i], std::back_inserter(trials[i]));
      if (counts) done_ += std::ssize(scored.front()) * std::ssize(targets);
      report_progress(progress_, done_, particles_.count * std::ssize(rotations_));
    }
    return trials;
  }

  /// The best `count` of `pose(i)`, none within `separation` of a better one.
  template <class PoseAt>
  std::vector<Pose> distinct(std::vector<double> scores, const PoseAt& pose, int count,
                             double separation) const {
    std::vector<std::size_t> order(scores.size());
    std::iota(order.begin(), order.end(), 0);
    const auto comes_later = [&](std::size_t a, std::size_t b) {
      return is_better(scores[b], scores[a]) || (!is_better(scores[a], scores[b]) && b < a);
    };
    if (count == 1) return {pose(std::ranges::max(order, comes_later))};
    std::ranges::make_heap(order, comes_later);
    std::vector<Pose> kept;
    for (; !order.empty() && std::ssize(kept) < count; order.pop_back()) {
      std::ranges::pop_heap(order, comes_later);
      const Pose next = pose(order.back());
      const auto is_near = [&](const Pose& other) {
        return angle_between(next.rotation, other.rotation, group_) < separation;
      };
      if (separation == 0 || std::ranges::none_of(kept, is_near)) kept.push_back(next);
    }
    return kept;
  }

  template <class Rotation>
  std::vector<Pose> best_poses(const std::vector<Trial>& trials, const Rotation& rotation,
                               const Scorer::Target& target, const Matrix& start) {
    constexpr int kSparePeaks = 4;  // the best on the grid is often not the best once it is refined
    const double separation = options_.separation.value_or(options_.refine ? options_.step : 0);
    std::vector<double> scores(trials.size());
    std::ranges::transform(trials, scores.begin(), &Trial::score);
    const auto on_grid = [&](std::size_t i) { return pose_of(rotation(i), trials[i]); };
    if (!options_.refine) return distinct(scores, on_grid, options_.best, separation);

    std::vector<Pose> peaks =
        distinct(scores, on_grid, options_.best + kSparePeaks, std::max(separation, 1.5 * options_.step));
    refine(peaks, target, start);
    scores.resize(peaks.size());
    std::ranges::transform(peaks, scores.begin(), &Pose::score);
    return distinct(scores, [&](std::size_t i) { return peaks[i]; }, options_.best, separation);
  }

  /// Each peak takes the best of the turns about the axes, or halves its step if none is better.
  void refine(std::vector<Pose>& peaks, const Scorer::Target& target, const Matrix& start) {
    constexpr double kFinestStep = 0.15;
    constexpr int kMostRounds = 40;
    const std::size_t turns = extent_of(particles_.shape).z > 1 ? 6 : 2;
    std::vector steps(peaks.size(), options_.step / 2);
    for (int round = 0; round < kMostRounds && std::ranges::max(steps) >= kFinestStep; ++round) {
      const std::vector<Pose> before = peaks;
      const auto turned = [&](std::size_t i) {
        const double angle = i % 2 == 0 ? steps[i / turns] : -steps[i / turns];
        return product(turn_about(kIdentity[2 - i % turns / 2], angle), before[i / turns].rotation);
      };
      const auto trials = try_all(turns * peaks.size(), turned, {&target, 1}, false).front();
      for (std::size_t i = 0; i < trials.size(); ++i) {
        if (is_better(trials[i].score, peaks[i / turns].score) && is_in_reach(turned(i), start))
          peaks[i / turns] = pose_of(turned(i), trials[i]);
      }
      for (std::size_t i = 0; i < peaks.size(); ++i)
        steps[i] /= is_better(peaks[i].score, before[i].score) ? 1 : 2;
    }
  }

  const Particles& particles_;
  const AlignOptions& options_;
  const ProgressCallback& progress_;
  std::vector<Matrix> group_ = symmetry_group(options_.symmetry);
  bool has_own_rotations_ = std::ranges::adjacent_find(options_.initial, std::not_equal_to{},
                                                       &Pose::rotation) != options_.initial.end();
  VolumeProcessor processor_;
  Scorer scorer_;
  MeasuredWeights measured_{particles_, options_.filter};
  std::vector<Matrix> rotations_;
  std::int64_t done_ = 0;
};

void warn_of_shifts(const std::vector<std::vector<Pose>>& poses, const AlignOptions& options,
                    const WarningCallback& warning) {
  std::int64_t at_edge = 0;
  for (std::size_t index = 0; index < poses.size() && options.refine; ++index) {
    const Vector start =
        options.initial.empty() ? Vector{} : options.initial[index % options.initial.size()].shift;
    const auto is_beyond = [&](int axis) {
      return std::abs(poses[index][0].shift[axis] - std::round(start[axis])) >= options.search[2 - axis] &&
             options.search[2 - axis] > 0;
    };
    at_edge += is_beyond(0) || is_beyond(1) || is_beyond(2) ? 1 : 0;
  }
  if (at_edge > 0)
    warn(warning, formatted("the best shift of {} lies at the edge of the search range; widen it, or check "
                            "that the contrast is the reference's",
                            counted(at_edge, "particle")));
}

}  // namespace

Particles Particles::of(const ArrayView& array) {
  if (array.shape.size() != 4) {
    const auto whole = [array](std::int64_t /*index*/, Array& /*storage*/) { return array; };
    return {.shape = array.shape, .count = 1, .read = whole, .device = array.device};
  }
  ArrayView first = array;
  first.shape.erase(first.shape.begin());
  first.strides.erase(first.strides.begin());
  const auto one = [first, step = array.strides[0] * size_of(array.dtype)](std::int64_t index,
                                                                           Array& /*storage*/) {
    ArrayView view = first;
    view.data = static_cast<const std::byte*>(first.data) + index * step;
    return view;
  };
  return {.shape = first.shape, .count = array.shape[0], .read = one, .device = array.device};
}

std::vector<std::vector<Pose>> align(const Particles& particles, const ArrayView& reference,
                                     const AlignOptions& options, const Execution& execution,
                                     const ProgressCallback& progress) {
  require_same_shape(particles.shape, "the particle", reference.shape, "the reference");
  require(options.best >= 1 && options.best <= 1 << 24, "the number of poses must be at least 1, not {}",
          options.best);
  require(std::ranges::min(options.search) >= 0, "the search range cannot be negative");
  require(options.step > 0 && options.separation.value_or(0) >= 0 && options.max_angle >= 0,
          "the step must be positive, and the other angles cannot be negative");
  if (options.initial.size() > 1) require_one_each(particles, std::ssize(options.initial), "initial pose");
  std::ranges::for_each(options.rotations, require_rotation);
  std::ranges::for_each(options.initial, require_pose);
  check_tilts(particles, options.filter, execution);
  auto poses = Aligner(particles, reference, options, execution, progress).run();
  const auto lost =
      std::ranges::count_if(poses, [](const auto& own) { return std::isnan(own.front().score); });
  warn_of_shifts(poses, options, execution.warning);
  if (lost > 0) {
    warn(execution.warning,
         formatted(
             "the score of {} is undefined: it is constant, or nothing of it passes the filter or the floors",
             counted(lost, "particle")));
  }
  return poses;
}

std::vector<Pose> align(const ArrayView& particle, const ArrayView& reference, const AlignOptions& options,
                        const Execution& execution, const ProgressCallback& progress) {
  require_image(particle.shape, "the particle");
  return align(Particles::of(particle), reference, options, execution, progress).front();
}

}  // namespace wavefold::compare
