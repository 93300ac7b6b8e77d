#include "deconvolution/multiview/calibration.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/parallel.hpp"
#include "core/text.hpp"
#include "deconvolution/inspection/histogram.hpp"
#include "deconvolution/multiview/brightness.hpp"
#include "deconvolution/multiview/coverage.hpp"
#include "deconvolution/multiview/hot_pixels.hpp"

namespace wavefold::deconvolution::multiview {
namespace {

/// Views whose gains all exceed this may differ by their blur alone.
constexpr double kEvenGain = 0.9;

template <class Test>
std::int64_t count_in(const Array& sample, const Test& holds) {
  return std::accumulate(
      sample.data(), sample.data() + sample.size(), std::int64_t{0},
      [&](std::int64_t count, float value) { return count + static_cast<int>(holds(value)); });
}

double one_of(const std::vector<double>& given, std::size_t view, std::size_t views, std::string_view name,
              double usual) {
  require(given.size() <= 1 || given.size() == views, "`{}` has {} values, but there are {} views", name,
          given.size(), views);
  const double value = given.empty() ? usual : given[view % given.size()];
  require(std::isfinite(static_cast<float>(value)) && (usual == 0 ? value >= 0 : value > 0),
          "`{}` cannot be {}", name, value);
  return value;
}

/// Whether its sum above the background is far more than noise would give.
bool has_light(const Array& sample, double background) {
  double sum = 0;
  double squares = 0;
  for (const float value : std::span(sample.data(), sample.size())) {
    if (!std::isfinite(value)) continue;
    sum += value - background;
    squares += (value - background) * (value - background);
  }
  return sum > 10 * std::sqrt(squares);
}

/// The views that have any data, and their light.
struct Comparison {
  std::vector<std::size_t> present;
  Brightness seen;

  Comparison(const std::vector<ComparedView>& all, int threads) {
    std::vector<ComparedView> compared;
    for (std::size_t view = 0; view < all.size(); ++view) {
      const Array& sample = all[view].sample;
      if (std::none_of(sample.data(), sample.data() + sample.size(),
                       [](float value) { return std::isfinite(value); }))
        continue;
      present.push_back(view);
      compared.push_back(all[view]);
    }
    if (present.size() > 1) seen = Brightness::of(compared, threads);
  }
};

/// Each view's light over the brightest's.
void find_gains(const Comparison& views, const std::vector<ComparedView>& all, bool has_offsets,
                std::vector<Calibration>& calibrations) {
  const auto& [present, seen] = views;
  std::vector<double> light = has_offsets ? seen.gains : seen.means;
  for (std::size_t k = 0; k < present.size(); ++k) light[k] -= calibrations[present[k]].background;
  const auto [dimmest, brightest] = std::ranges::minmax(light);
  // Dividing by so small a gain would amplify nothing but noise.
  if (const auto faint = std::ranges::min_element(light) - light.begin(); dimmest < brightest / 50) {
    const std::size_t best = present[std::ranges::max_element(light) - light.begin()];
    require(!has_offsets && !has_light(all[best].sample, calibrations[best].background),
            "view {} has under a fiftieth of the light of view {}; leave it out, or give `gains`",
            present[faint], best);
    return;
  }
  if (brightest <= 0 || dimmest > kEvenGain * brightest) return;
  for (std::size_t k = 0; k < present.size(); ++k) calibrations[present[k]].gain = light[k] / brightest;
}

/// The backgrounds that make each view's mean, after its gain, the lowest one's.
void even_grounds(const Comparison& views, std::vector<Calibration>& calibrations) {
  const auto level = [&](std::size_t k) { return views.seen.means[k] / calibrations[views.present[k]].gain; };
  double lowest = INFINITY;
  for (std::size_t k = 0; k < views.present.size(); ++k) lowest = std::min(lowest, level(k));
  for (std::size_t k = 0; k < views.present.size(); ++k)
    calibrations[views.present[k]].background = calibrations[views.present[k]].gain * (level(k) - lowest);
}

void match_brightness(const std::vector<ComparedView>& all, const MultiviewOptions& options,
                      std::vector<Calibration>& calibrations, int threads) {
  constexpr double kLeastOverlap = 2000;  // in a smaller one, views may differ by their blur alone
  if (!options.gains.empty() && !options.evens_grounds) return;
  const Comparison views(all, threads);
  if (views.seen.voxels < kLeastOverlap) return;
  const bool has_offsets =
      options.backgrounds.empty() && (options.evens_grounds || !views.seen.gains.empty());
  if (options.gains.empty()) find_gains(views, all, has_offsets && !views.seen.gains.empty(), calibrations);
  if (has_offsets) even_grounds(views, calibrations);
}

/// Minus the 0.1th percentile of the data, if that is negative. Throws if the background leaves nothing.
double lift_of(const Array& sample, const Calibration& calibration, std::size_t view) {
  if (calibration.background == 0 && count_in(sample, [](float value) { return value < 0; }) == 0) return 0;
  Magnitudes negatives;
  double covered = 0;
  float most = -INFINITY;
  for (const float value : std::span(sample.data(), sample.size())) {
    if (!std::isfinite(value)) continue;
    ++covered;
    most = std::max(most, value);
    if (value < calibration.background)
      negatives.add(static_cast<float>((value - calibration.background) / calibration.gain));
  }
  require(calibration.background == 0 || covered == 0 || most > calibration.background,
          "`background` is {}, but view {} is not above that", calibration.background, view);
  return negatives.below_largest(1e-3 * covered);
}

}  // namespace

std::vector<Calibration> calibrate(std::span<const ArrayView> views, std::span<const ArrayView> weights,
                                   std::span<const Kernel> psfs, const MultiviewOptions& options,
                                   const Execution& execution) {
  const int threads = resolve_threads(execution.threads);
  const auto count = std::ssize(views);
  std::vector<Calibration> calibrations;
  std::vector<double> backgrounds;
  for (std::int64_t view = 0; view < count; ++view) {
    backgrounds.push_back(one_of(options.backgrounds, view, count, "background", 0));
    calibrations.push_back(
        {.background = backgrounds.back(), .gain = one_of(options.gains, view, count, "gains", 1)});
  }
  std::vector<std::vector<std::int64_t>> hot(count);
  for (std::int64_t view = 0; options.defects == Defects::automatic && view < count; ++view) {
    const std::string name = formatted("view {}", view);
    hot[view] = find_hot_pixels(views[view], name, psfs[view], threads, [&](const std::string& text) {
      warn(execution.warning, formatted("{}: {}", name, text));
    });
  }
  const std::vector<Coverage> coverage = find_coverage(views, weights, hot, psfs, backgrounds, threads);
  std::vector<ComparedView> compared;
  for (std::int64_t view = 0; view < count; ++view) {
    calibrations[view].gaps = coverage[view].gaps;
    constexpr double kBeyondOneDeviation = 0.32;
    compared.push_back({coverage[view].sample, per_axis([](double reach, int size) { return reach / size; },
                                                        psfs[view].reach(kBeyondOneDeviation),
                                                        engine::extent_of(views[view].shape))});
  }
  match_brightness(compared, options, calibrations, threads);
  parallel_for(count, threads, [&](std::int64_t view, int /*worker*/) {
    calibrations[view].lift = lift_of(coverage[view].sample, calibrations[view], view);
  });

  const auto listed = [&](double Calibration::* member) {
    std::string text;
    for (const Calibration& view : calibrations)
      text += formatted("{}{:.3g}", text.empty() ? "" : ", ", view.*member);
    return text;
  };
  if (options.backgrounds.empty() && !options.evens_grounds &&
      std::ranges::max(calibrations, {}, &Calibration::background).background > 0)
    warn(
        execution.warning,
        formatted(
            "the views lie on unequal grounds, so {} are subtracted; `background` gives the cameras' offsets",
            listed(&Calibration::background)));
  if (options.gains.empty() && std::ranges::min(calibrations, {}, &Calibration::gain).gain < 1)
    warn(execution.warning,
         formatted(
             "the views differ in brightness, so they are divided by {}; `gains=1` leaves them as they are",
             listed(&Calibration::gain)));
  return calibrations;
}

}  // namespace wavefold::deconvolution::multiview
