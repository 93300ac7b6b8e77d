#include "deconvolution/multiview/calibration.hpp"

#include <algorithm>
#include <cmath>

#include "core/parallel.hpp"
#include "core/text.hpp"
#include "deconvolution/inspection/histogram.hpp"
#include "deconvolution/inspection/zero_fill.hpp"
#include "deconvolution/kernel.hpp"
#include "deconvolution/multiview/brightness.hpp"

namespace wavefold::deconvolution::multiview {
namespace {

/// Views whose gains all exceed this may differ by their blur alone.
constexpr double kEvenGain = 0.9;

/// All of a small volume. Of a large one every fifth row and column, which meet every square of fill.
Array sampled(ArrayView view) {
  constexpr std::int64_t kMostWhole = 1 << 21;
  const std::int64_t step = element_count(view.shape) > kMostWhole ? 5 : 1;
  for (std::size_t axis = view.shape.size() == 3 ? 1 : 0; axis < view.shape.size(); ++axis) {
    view.shape[axis] = (view.shape[axis] + step - 1) / step;
    view.strides[axis] *= step;
  }
  Array storage;
  const ArrayView on_host = brought_to_host(view, storage);
  return view.device.is_cuda() ? storage : to_host(on_host);
}

template <class Test>
std::int64_t count_in(const Array& sample, const Test& holds) {
  return std::accumulate(
      sample.data(), sample.data() + sample.size(), std::int64_t{0},
      [&](std::int64_t count, float value) { return count + static_cast<int>(holds(value)); });
}

bool has_zero(const Array& sample) {
  return count_in(sample, [](float value) { return value == 0; }) > 0;
}

Array zero_fill_of(const ArrayView& view, bool is_certain, int threads) {
  Array storage;
  const Piece whole(brought_to_host(view, storage), std::nullopt);
  if (!may_have_fill(whole, threads)) return {};
  Zeros zeros(whole, threads);
  const FillRule rule =
      is_certain ? FillRule{.has_fill = true} : FillRule::of(FillEvidence::of(whole, zeros, threads), true);
  if (!rule.has_fill) return {};
  const VoxelSet fill = rule.fill_among(std::move(zeros));
  const Extent extent = whole.extent();
  Array marks(view.shape, DType::uint8);
  parallel_for(extent.z, threads, [&](std::int64_t z, int /*worker*/) {
    for (int y = 0; y < extent.y; ++y) {
      auto* row = marks.data<std::uint8_t>() + (z * extent.y + y) * extent.x;
      std::fill_n(row, extent.x, 0);
      fill.for_each_run(static_cast<int>(z), y,
                        [&](int begin, int end) { std::fill(row + begin, row + end, 1); });
    }
  });
  return marks;
}

/// All of a view that is 0 everywhere is fill.
Array blank_as_fill(const ArrayView& view) {
  if (!is_blank(view)) return {};
  Array marks(view.shape, DType::uint8);
  std::fill_n(marks.data<std::uint8_t>(), marks.size(), 1);
  return marks;
}

void blank_out(const Array& fill, const Array& sample) {
  const Array marks = fill.size() > 0 ? sampled(fill) : Array();
  for (std::int64_t i = 0; i < marks.size(); ++i) {
    if (marks.data()[i] > 0) sample.data()[i] = NAN;
  }
}

/// Whether a twentieth of the other view's light lies on this one's zeros, where it is too bright to give
/// none by chance. On a dark ground, fill has no cliff to show it.
bool misses_light(const Array& sample, const Array& other, double background) {
  const std::span own(sample.data(), sample.size());
  float quantum = INFINITY;
  for (const float value : own) quantum = value > 0 ? std::min(quantum, value) : quantum;
  std::array<double, 2> light{};  // on zeros, and elsewhere
  double seen = 0;
  for (std::int64_t i = 0; i < sample.size(); ++i) {
    const double value = other.data()[i] - background;
    if (!(value > 0) || std::isnan(own[i])) continue;
    light.at(own[i] == 0 ? 0 : 1) += own[i] != 0 || value > 20 * quantum ? value : 0;
    seen += own[i];
  }
  return seen > 0.2 * light[1] && light[0] > 0.05 * (light[0] + light[1]);
}

/// A view's sample, with NaN where it has no data.
Array covered_sample(const ArrayView& view, const ArrayView* weights, Calibration& calibration, int threads) {
  Array values = sampled(view);
  const std::span all(values.data(), values.size());
  if (!has_zero(values)) return values;
  if (weights != nullptr) {
    const Array own = sampled(*weights);
    for (std::int64_t i = 0; i < values.size(); ++i)
      all[i] = all[i] == 0 && !(own.data()[i] > 0) ? NAN : all[i];
    if (!has_zero(values)) return values;
  }
  const bool looks_blank = std::ranges::none_of(all, [](float value) { return std::abs(value) > 0; });
  calibration.fill = looks_blank ? blank_as_fill(view) : zero_fill_of(view, false, threads);
  blank_out(calibration.fill, values);
  return values;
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

/// Over the largest.
std::vector<double> shares_of(std::vector<double> light) {
  const double most = std::ranges::max(light);
  for (double& one : light) one /= most;
  return light;
}

/// What to subtract from each view, so that all have the lowest one's ground after their gains. It is nothing
/// unless the light above the grounds tells other gains than the means do, as with a camera's offset.
std::vector<double> offsets_of(const Brightness& seen) {
  constexpr double kLeastChange = 0.15;
  std::vector<double> offsets(seen.means.size());
  if (seen.grounds.empty()) return offsets;
  std::vector<double> light(offsets.size());
  std::ranges::transform(seen.means, seen.grounds, light.begin(), std::minus{});
  std::vector<double> gains = shares_of(light);
  const auto is_near = [](double gain, double other) { return std::abs(other / gain - 1) < kLeastChange; };
  if (std::ranges::equal(gains, shares_of(seen.means), is_near)) return offsets;
  if (std::ranges::min(gains) > kEvenGain) std::ranges::fill(gains, 1);
  std::ranges::transform(seen.grounds, gains, offsets.begin(), std::divides{});
  const double lowest = std::max(std::ranges::min(offsets), 0.0);
  for (std::size_t view = 0; view < offsets.size(); ++view)
    offsets[view] = gains[view] * std::max(offsets[view] - lowest, 0.0);
  return offsets;
}

/// Each view's light where all that have data overlap, over the brightest's. In a small overlap, views may
/// differ by their blur alone.
void find_gains(const std::vector<Array>& samples, bool finds_offsets, std::vector<Calibration>& calibrations,
                int threads) {
  constexpr double kLeastOverlap = 2000;
  std::vector<std::size_t> present;
  std::vector<Array> compared;
  for (std::size_t view = 0; view < samples.size(); ++view) {
    if (std::none_of(samples[view].data(), samples[view].data() + samples[view].size(),
                     [](float value) { return std::isfinite(value); }))
      continue;
    present.push_back(view);
    compared.push_back(samples[view]);
  }
  if (present.size() < 2) return;
  const Brightness seen = Brightness::of(compared, threads);
  if (seen.voxels < kLeastOverlap) return;
  const std::vector<double> offsets = offsets_of(seen);
  std::vector<double> light(present.size());
  for (std::size_t k = 0; k < present.size(); ++k) {
    double& background = calibrations[present[k]].background;
    if (finds_offsets) background = offsets[k];
    light[k] = seen.means[k] - background;
  }
  const auto [dimmest, brightest] = std::ranges::minmax(light);
  // Dividing by so small a gain would amplify nothing but noise.
  if (const auto faint = std::ranges::min_element(light) - light.begin(); dimmest < brightest / 50) {
    const std::size_t best = present[std::ranges::max_element(light) - light.begin()];
    require(!has_light(samples[best], calibrations[best].background),
            "view {} has under a fiftieth of the light of view {}; leave it out, or give `gains`",
            present[faint], best);
    return;
  }
  if (brightest <= 0 || dimmest > kEvenGain * brightest) return;
  for (std::size_t k = 0; k < present.size(); ++k) calibrations[present[k]].gain = light[k] / brightest;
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

bool is_blank(const ArrayView& view) {
  Array storage;
  const Piece whole(brought_to_host(view, storage), std::nullopt);
  std::vector<float> row(whole.extent().x);
  bool is_zero = true;
  for_each_index({whole.extent().z, whole.extent().y, 1}, [&](int z, int y, int /*x*/) {
    if (is_zero) whole.read(z, y, row.data());
    is_zero = is_zero && std::ranges::count(row, 0.0F) == std::ssize(row);
  });
  return is_zero;
}

std::vector<Calibration> calibrate(std::span<const ArrayView> views, std::span<const ArrayView> weights,
                                   const MultiviewOptions& options, const Execution& execution) {
  const int threads = resolve_threads(execution.threads);
  const auto count = std::ssize(views);
  std::vector<Calibration> calibrations(count);
  std::vector<Array> samples(count);
  for (std::int64_t view = 0; view < count; ++view) {
    calibrations[view] = {.background = one_of(options.backgrounds, view, count, "background", 0),
                          .gain = one_of(options.gains, view, count, "gains", 1)};
    samples[view] =
        covered_sample(views[view], weights.empty() ? nullptr : &weights[view], calibrations[view], threads);
  }
  for (std::int64_t view = 0; view < count; ++view) {
    Calibration& own = calibrations[view];
    if (!weights.empty() || !has_zero(samples[view])) continue;
    for (std::int64_t other = 0; other < count && own.fill.size() == 0; ++other) {
      if (!misses_light(samples[view], samples[other], calibrations[other].background)) continue;
      own.fill = zero_fill_of(views[view], true, threads);
      blank_out(own.fill, samples[view]);
    }
  }
  if (options.gains.empty()) find_gains(samples, options.backgrounds.empty(), calibrations, threads);
  parallel_for(count, threads, [&](std::int64_t view, int /*worker*/) {
    calibrations[view].lift = lift_of(samples[view], calibrations[view], view);
  });

  const auto listed = [&](double Calibration::* member) {
    std::string text;
    for (const Calibration& view : calibrations)
      text += formatted("{}{:.3g}", text.empty() ? "" : ", ", view.*member);
    return text;
  };
  if (options.backgrounds.empty() &&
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
