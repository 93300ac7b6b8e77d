#include "compare/match_plan.hpp"

#include <algorithm>
#include <bit>

namespace wavefold::compare {

blocks::BlockGeometry MatchPlan::geometry(const Shape& tomogram, const Pattern& pattern) {
  const int correlations = pattern.whitening.size() > 0 ? 2 : 1;
  // Both faces of an axis that is not cut share one margin of zeros.
  const Extent least = per_axis([](int length, int box) { return std::max(length + box / 2, box); },
                                extent_of(tomogram), pattern.size());
  return {.job = "matching",
          .shape = tomogram,
          .halo = per_axis([&](int box) { return 2 * correlations * (box / 2); }, pattern.size()),
          .whole_grid = engine::fast_grid(least, kMatchHalfRows),
          .half_rows = kMatchHalfRows};
}

engine::Needs MatchPlan::needs(const blocks::BlockSizes& sizes, const Pattern& pattern, bool is_masked) {
  engine::Needs needs{.job = "matching",
                      .steps = engine::code_of<Step>(),
                      .volumes = {sizes.window},
                      .transfer_functions = 2};
  needs.volumes.insert(needs.volumes.end(), (is_masked ? 2 : 1) + 2 * pattern.contrasts.size(), sizes.core);
  needs.volumes.insert(needs.volumes.end(), 2 + MatchKernels::kStacks, pattern.stack());
  return needs;
}

MatchPlan::MatchPlan(const blocks::WorkerConfig& config, const blocks::BlockSizes& sizes,
                     const Pattern& pattern, bool is_masked)
    : pattern_(pattern),
      grid_(sizes.grid),
      backend_(engine::make_backend(config.device, config.threads, grid_, needs(sizes, pattern, is_masked))),
      kernels_(pattern, pattern.batch, config.device, config.threads),
      window_(backend_->make_volume(sizes.window)),
      weight_(backend_->make_volume(sizes.core)),
      mask_(is_masked ? backend_->make_volume(sizes.core) : engine::Volume{}) {
  while (maps_.size() < pattern.contrasts.size())
    maps_.push_back({backend_->make_volume(sizes.core), backend_->make_volume(sizes.core)});
}

engine::TransferFunction MatchPlan::capture(Extent first) {
  const auto place = [](int length, int grid, int start, int box) {
    const int origin = start + (box - 1) / 2;
    return engine::AxisMap{.size = length, .grid = grid, .before = origin, .origin = origin};
  };
  backend_->begin(Step{engine::Extend{.source = window_.ref,
                                      .map = per_axis(place, source_, grid_, first, pattern_.size())}},
                  grid_);
  return backend_->capture_transfer();
}

void MatchPlan::correlate(const engine::TransferFunction& window, const engine::Volume& stack, int item,
                          engine::AnyStep step, Extent region) {
  const Extent box = pattern_.size();
  auto map = per_axis(
      [](int length, int grid) { return engine::AxisMap{.size = length, .grid = grid, .before = 0}; },
      pattern_.stack(), grid_);
  map.z.origin = item * box.z;
  backend_->begin(Step{engine::Extend{.source = stack.ref, .map = map}}, box);
  backend_->filter(window, engine::Direction::convolve, step, region, engine::Then::stop);
}

void MatchPlan::load(const ArrayView& voxels, const Box& source, const Box& core) {
  source_ = extent_of(source.shape);
  core_ = extent_of(core.shape);
  values_ = squares_ = {};
  backend_->store_float16({});
  uses_float16_ = false;
  period_ = 1;
  backend_->write(window_, voxels);
  backend_->map(Step{Rescale{window_.ref, static_cast<float>(pattern_.tomogram.level),
                             static_cast<float>(1 / pattern_.tomogram.unit)}},
                source_);
  if (pattern_.whitening.size() > 0) {
    values_ = capture({});
    backend_->write(templates_, pattern_.whitening);
    correlate(values_, templates_, 0, Step{engine::Store{window_.ref}}, source_);
  }
  const Extent first =
      per_axis(std::minus{}, engine::corner_of(core.origin), engine::corner_of(source.origin));
  values_ = capture(first);
  backend_->map(Step{Rescale{window_.ref, 0, 1, true}}, source_);
  squares_ = capture(first);
}

void MatchPlan::weigh(int item) {
  correlate(values_, masks_, item, Step{engine::Store{weight_.ref}}, core_);
  const Step step{LocalWeight{weight_.ref, mask_.ref}};
  correlate(squares_, masks_, item, engine::AnyStep(step).summed(!pattern_.rotates_mask), core_);
}

// Float16 errs in proportion to the whole tomogram's deviation, which a quiet region's weight would magnify.
// A kernel's magnitudes sum to at most 1, and a product is at most the local deviation.
void MatchPlan::weigh_once() {
  constexpr double kMostDeviation = 256;
  constexpr double kLeastTurns = 8;
  constexpr double kLeastScores = 1 << 30;
  constexpr double kLongestPeriod = 32;
  weigh(0);
  const engine::Sums counts = backend_->sums();
  uses_float16_ = pattern_.precision == Precision::automatic && backend_->gains_from_float16() &&
                  counts[LocalWeight::kQuiet] == 0;
  if (!uses_float16_) return;
  backend_->store_float16({{.given = 1.0 / grid_.x, .filtered = kMostDeviation}});
  // Where float16 is accurate enough, so is the mean square of a large sample of the scores.
  const auto rotations = static_cast<double>(pattern_.rotations.size());
  const double most =
      std::min(rotations / kLeastTurns, counts[LocalWeight::kSearched] * rotations / kLeastScores);
  period_ = static_cast<int>(std::bit_floor(static_cast<unsigned>(std::clamp(most, 1.0, kLongestPeriod))));
}

Record MatchPlan::record(std::size_t contrast) const {
  return contrast < maps_.size() ? Record{maps_[contrast].best.ref, maps_[contrast].index.ref} : Record{};
}

Step MatchPlan::step_for(int rotation) const {
  if (pattern_.rotates_mask)
    return KeepScores{weight_.ref, record(0), record(1), static_cast<float>(rotation)};
  // The last rotations make no whole period, and would favour some rows.
  const int period = rotation < std::ssize(pattern_.rotations) / period_ * period_ ? period_ : 1;
  if (maps_.size() == 1) return KeepProducts<false>{weight_.ref, record(0), {}, rotation, period};
  return KeepProducts<true>{weight_.ref, record(0), record(1), rotation, period};
}

double MatchPlan::search(const std::function<void()>& tried) {
  for (const auto& [best, index] : maps_) {
    backend_->map(Step{engine::Fill{best.ref, -INFINITY}}, core_);
    backend_->map(Step{engine::Fill{index.ref, 0}}, core_);
  }
  const auto total = static_cast<int>(pattern_.rotations.size());
  for (int first = 0; first < total; first += pattern_.batch) {
    const int count = std::min(pattern_.batch, total - first);
    kernels_.prepare(pattern_.rotations.subspan(first, count));
    backend_->write(templates_, kernels_.templates(sign_of(pattern_.contrasts.front())));
    if (first == 0 || pattern_.rotates_mask) backend_->write(masks_, kernels_.masks());
    if (first == 0 && !pattern_.rotates_mask) weigh_once();
    for (int item = 0; item < count; ++item) {
      if (pattern_.rotates_mask) weigh(item);
      const Step keep = step_for(first + item);
      const engine::AnyStep step(keep);
      correlate(values_, templates_, item, first + item == 0 ? step.summed() : step.summed_onward(), core_);
      backend_->keep_pace();
      tried();
    }
  }
  const double squares = backend_->sums()[0];
  for (std::size_t i = 0; i < maps_.size() && !pattern_.rotates_mask; ++i)
    backend_->map(Step{ScoreProducts{weight_.ref, record(i)}}, core_);
  return squares;
}

void MatchPlan::clear(const Box& core) {
  for (const auto& [best, index] : maps_) {
    for (const VolumeRef map : {best.ref, index.ref})
      backend_->map(Step{engine::Fill{map, 0}}, extent_of(core.shape));
  }
}

}  // namespace wavefold::compare
