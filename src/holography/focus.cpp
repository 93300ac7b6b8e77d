#include "holography/propagator.hpp"
#include "holography/search.hpp"
#include "holography/sharpness.hpp"
#include "holography/stages.hpp"
#include "holography/tone_search.hpp"

namespace wavefold::holography {

namespace {

constexpr int kMostDepths = 100'000;

using Region = std::pair<Pair, Pair>;  // its corner and size

Region region_of(const std::optional<Box>& roi, Pair size) {
  if (!roi) return {{}, size};
  require_region(*roi, size);
  return {RowCol<std::int64_t>{roi->origin[0], roi->origin[1]}.as<int>(),
          plane_size(roi->shape, "the region")};
}

bool is_tog(Metric metric) { return metric == Metric::automatic || metric == Metric::tog; }

/// The pixels of a region that have a term.
Pair measured_part(Pair region, Metric metric) {
  return is_tog(metric) || metric == Metric::gradient ? region - 1 : region;
}

std::vector<double> scores_of(const std::vector<FocusSums<double>>& sums, Pair region, Metric metric) {
  if (metric == Metric::automatic) metric = Metric::tog;
  region = measured_part(region, metric);
  const double count = 1.0 * region.row * region.col;
  std::vector<double> scores;
  for (const auto& [sum, squares, most] : sums) {
    require(std::isfinite(squares), "the field is too strong for its precision; scale it down");
    const double mean = sum / count;
    const double tamura =
        mean > 0 ? std::sqrt(std::sqrt(std::max(0.0, squares / count - mean * mean)) / mean) : 0;
    scores.push_back(std::array{tamura, squares / count, tamura, mean, most}[static_cast<int>(metric)]);
  }
  return scores;
}

template <class Real>
std::vector<FocusSums<double>> sums_of(const PlaneProcessor<Real>& processor, const Fields<Real>& fields,
                                       Region region, Metric metric) {
  const auto [first, size] = region;
  Complex<Real>* const corner = fields.planes().row(0, first.row) + first.col;
  const Batch batch = fields.over(measured_part(size, metric));
  return is_tog(metric)
             ? processor.queue().reduce(batch, engine::Reduced<MeasureSlope<Real>>{{}, {corner, fields.size}})
             : processor.queue().reduce(
                   batch, MeasureAmplitude<Real>{{corner, fields.size}, metric == Metric::gradient});
}

/// It forms an even `batch` of images at a time. An odd number of steps gives one score more.
template <class Real>
std::vector<double> sharpness_of_images(Propagator<Real>& propagator, std::vector<PropagationStep> steps,
                                        int batch, double threshold) {
  if (steps.size() % 2 == 1) steps.push_back(steps.back());
  std::vector<double> scores;
  for (auto first = steps.begin(); first != steps.end();) {
    const auto end = std::ranges::next(first, batch, steps.end());
    const Brenner<Real> brenner{static_cast<Real>(threshold)};
    for (const auto& [both] : propagator.measure_real_parts_at({std::exchange(first, end), end}, brenner))
      scores.insert(scores.end(), {both.re, both.im});
  }
  return scores;
}

/// Scores `count` evenly spaced depths, by `score(steps)` for `batch` at a time.
template <class Score>
Focus scan(Interval interval, int count, int batch, const Optics& optics, Pair grid, const Score& score,
           const ProgressCallback& progress) {
  Focus focus;
  for (int i = 0; i < count; ++i)
    focus.depths.push_back(std::lerp(interval[0], interval[1], i / (count - 1.0)));
  for (int first = 0; first < count; first += batch) {
    std::vector<PropagationStep> steps;
    for (int i = first; i < std::min(first + batch, count); ++i)
      steps.push_back(step_of(-focus.depths[i], optics, grid));
    std::ranges::copy(score(steps), std::back_inserter(focus.scores));
    if (progress) progress(std::min(first + batch, count), count);
  }
  focus.scores.resize(count);
  return focus;
}

Interval checked_interval(Interval interval, const Optics& optics, Pair size,
                          const WarningCallback& warning) {
  require_optics(optics);
  for (const double depth : interval) check_distance(-depth, optics, size, {});
  check_distance(
      -std::ranges::max(interval, {},
                        [&](double depth) { return std::abs(depth) * optics.magnification(-depth); }),
      optics, size, warning);
  return ordered(interval);
}

/// Takes the best depth of the scan, the first of equals, and gives its place.
std::size_t choose_best(Focus& focus, double sign, bool skips_first_slope, const WarningCallback& warning) {
  const auto is_worse = [&](double a, double b) { return sign * a < sign * b; };
  const std::span scores(focus.scores);
  std::size_t best = std::ranges::max_element(scores, is_worse) - scores.begin();
  const auto trough = std::ranges::adjacent_find(scores, is_worse);
  const bool is_lesser = skips_first_slope && best == 0 && trough != scores.end();
  if (is_lesser) {
    best = std::ranges::max_element(trough, scores.end(), is_worse) - scores.begin();
    warn(warning,
         "the score is best beside the sensor, so a lesser peak is taken, which may be noise; look at the "
         "curve, or give an interval");
  }
  focus.depth = focus.depths[best];
  focus.at_end = best == 0 || best + 1 == focus.scores.size();
  focus.verdict = focus.at_end || is_lesser ? Verdict::uncertain : Verdict::found;
  if (focus.at_end) {
    warn(warning, formatted("the score has no {} inside the interval: the best depth is its {} end; try a "
                            "wider one, the other sign, or the other extreme",
                            sign > 0 ? "maximum" : "minimum", best == 0 ? "lower" : "upper"));
  }
  return best;
}

}  // namespace

void require_region(const Box& roi, Pair size) {
  require(roi.origin.size() == 2 && roi.shape.size() == 2, "a region must have two axes");
  const auto fits = [&](int axis, int length) {
    return roi.origin[axis] >= 0 && roi.shape[axis] > 1 && roi.shape[axis] <= length - roi.origin[axis];
  };
  require(fits(0, size.row) && fits(1, size.col),
          "the region of {} pixels at {}, {} must have at least 2x2 and lie within {}x{}",
          shape_text(roi.shape), roi.origin[0], roi.origin[1], size.row, size.col);
}

template <class Real>
Focus find_focus(const PlaneProcessor<Real>& processor, Fields<Real> field, Interval interval,
                 const Optics& optics, const FocusOptions& options, bool skips_first_slope,
                 const WarningCallback& warning, const ProgressCallback& progress) {
  interval = checked_interval(interval, optics, field.size, warning);
  const int samples = options.samples.value_or(41);
  require(samples >= 3 && samples <= kMostDepths, "a scan has 3 to {} samples, not {}", kMostDepths, samples);
  const Region region = region_of(options.roi, field.size);
  Propagator propagator(processor, std::move(field), options.propagation);
  const Pair grid = propagator.grid();
  const auto score = [&](const std::vector<PropagationStep>& steps) {
    return scores_of(is_tog(options.metric)
                         ? propagator.measure_at(steps, region.first, region.second, MeasureSlope<Real>{})
                         : sums_of(processor, propagator.at(steps), region, options.metric),
                     region.second, options.metric);
  };
  Focus focus =
      scan(interval, samples, processor.ample_batch_for(grid, samples), optics, grid, score, progress);

  const double sign = options.extreme == Extreme::min ? -1 : 1;
  const std::size_t best = choose_best(focus, sign, skips_first_slope, warning);
  const auto sample = [&](std::size_t i) { return Best{focus.depths[i], sign * focus.scores[i]}; };
  const Best before = sample(std::max<std::size_t>(best, 1) - 1);
  const Best after = sample(std::min(best + 1, focus.depths.size() - 1));
  const auto merit = [&](double depth) { return sign * score({step_of(-depth, optics, grid)})[0]; };
  focus.depth = maximize(merit, {before.at, after.at}, std::array{sample(best), before, after},
                         1e-3 * (focus.depths[1] - focus.depths[0]))
                    .at;
  return focus;
}

template Focus find_focus(const PlaneProcessor<float>&, Fields<float>, Interval, const Optics&,
                          const FocusOptions&, bool, const WarningCallback&, const ProgressCallback&);
template Focus find_focus(const PlaneProcessor<double>&, Fields<double>, Interval, const Optics&,
                          const FocusOptions&, bool, const WarningCallback&, const ProgressCallback&);

double focus_metric(const ArrayView& field, Metric metric, const Execution& execution) {
  const Pair size = plane_size(field.shape, "the field", false);
  return in_precision_of(field.dtype, [&]<class Real>() {
    const PlaneProcessor<Real> processor(execution, field.device);
    return scores_of(sums_of(processor, processor.load(field, "the field"), {{}, size}, metric), size,
                     metric)[0];
  });
}

void check_focus(const Focus& focus, const WarningCallback& warning) {
  if (focus.verdict == Verdict::uncertain)
    warn(warning, "the focus is uncertain, as it often is for thick objects");
  if (focus.verdict == Verdict::none) warn(warning, "no focus was found, so the depth is 0");
}

namespace {

Focus focus_of_field(const ArrayView& field, const std::optional<Interval>& interval, const Optics& optics,
                     const FocusOptions& options, const Execution& execution,
                     const ProgressCallback& progress) {
  const Pair size = plane_size(field.shape, "the field", false);
  require_optics(optics);
  return in_precision_of(field.dtype, [&]<class Real>() {
    const PlaneProcessor<Real> processor(execution, field.device);
    const Measured<Real> own = processor.measured(processor.copy(field, "the field"), "the field");
    if (options.is_scan()) {
      const double reach = reach_of(optics, size);
      return find_focus(
          processor, own.planes,
          interval.value_or(Interval{optics.source_distance ? 0 : -reach, from_collimated(reach, optics)}),
          optics, options, false, execution.warning, progress);
    }
    const DepthRange range = range_of(interval, optics);
    // A field with no imaginary part is an in-line hologram, unless it may be an object in focus.
    const bool is_in_line = !is_complex(field.dtype) || (own.summaries[0].im == 0 && !range.holds(0));
    const ToneSearch<Real> search(size, optics, 0.5 / std::max(optics.pitch.row, optics.pitch.col),
                                  is_in_line);
    const Fields<Real> image = search.reduced(processor, own.planes, false);
    Focus focus = from_collimated(
        search.settle(processor, image, search.tones(processor, image, range)[0], range), optics);
    if (progress) progress(1, 1);
    check_focus(focus, execution.warning);
    return focus;
  });
}

}  // namespace

Focus autofocus(const ArrayView& field, Interval interval, const Optics& optics, const FocusOptions& options,
                const Execution& execution, const ProgressCallback& progress) {
  return focus_of_field(field, interval, optics, options, execution, progress);
}

Focus autofocus_anywhere(const ArrayView& field, const Optics& optics, const FocusOptions& options,
                         const Execution& execution, const ProgressCallback& progress) {
  return focus_of_field(field, {}, optics, options, execution, progress);
}

Focus depth_by_sharpness(const ArrayView& field, Interval interval, const Optics& optics,
                         const SharpnessOptions& options, const Execution& execution,
                         const ProgressCallback& progress) {
  const Pair size = plane_size(field.shape, "the field", false);
  require(size.row > 2 && size.col > 2, "the sharpness needs at least 3x3 pixels, not {}",
          shape_text(field.shape));
  interval = checked_interval(interval, optics, size, execution.warning);
  require(options.steps >= 1 && options.steps < kMostDepths, "a search has 1 to {} steps, not {}",
          kMostDepths - 1, options.steps);
  require(options.threshold >= 0, "the threshold cannot be {}", options.threshold);
  Focus focus = in_precision_of(field.dtype, [&]<class Real>() {
    const PlaneProcessor<Real> processor(execution, field.device);
    const int images = 2 * processor.batch_for(size, options.steps / 2 + 1);
    // A threshold applies to each pixel, so it needs the images.
    std::optional<Sharpness<Real>> from_spectrum;
    if (options.threshold == 0) from_spectrum.emplace(processor, processor.load(field, "the field"));
    std::optional<Propagator<Real>> propagator;
    const auto score = [&](const std::vector<PropagationStep>& steps) {
      if (const auto scores = from_spectrum ? from_spectrum->at(steps) : std::nullopt) return *scores;
      if (!propagator)
        propagator.emplace(processor, processor.load(field, "the field"),
                           Propagation{Model::fresnel, Padding::none});
      return sharpness_of_images(*propagator, steps, images, options.threshold);
    };
    return scan(interval, options.steps + 1, from_spectrum ? Sharpness<Real>::kHopsAtATime : images, optics,
                size, score, progress);
  });
  if (std::ranges::max(focus.scores) > 0) {
    choose_best(focus, 1, false, execution.warning);
  } else {
    focus.depth = NAN;
    focus.verdict = Verdict::none;
    warn(execution.warning,
         formatted("there is no focus: no difference reaches the threshold of {}", options.threshold));
  }
  return focus;
}

}  // namespace wavefold::holography
