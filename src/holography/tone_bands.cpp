#include "holography/tone_bands.hpp"

#include <algorithm>
#include <cmath>

#include "core/portable.hpp"

namespace wavefold::holography {
namespace {

constexpr double kLeastSignificance = 4.2;

struct BandPeak {
  const ToneBand* band;
  std::vector<float> curve;  ///< 0 at the depths that do not count.
  double depth = 0;
  double height = 0;
  bool at_end = false;
};

/// In line the sensor has a lobe of its own, which a peak must rise from, and both sides are alike.
void drop_sensor_lobe(const ToneBand& band, std::vector<float>& curve) {
  constexpr int kKnots = 60;
  const auto middle = std::ssize(curve) / 2;
  const double first = band.depth_of_field / band.spacing;
  const auto knot = [&](int i) {
    return first * std::pow(static_cast<double>(middle) / first, i / (kKnots - 1.0));
  };
  const auto nearer = [&](double place) {
    const auto from = band.significance.begin() + middle + std::llround(0.4 * place);
    return *std::max_element(from, from + 1 + std::llround(0.3 * place));
  };
  std::fill_n(curve.begin(), std::min<std::int64_t>(middle + 1 + std::llround(3 * first), std::ssize(curve)),
              0.0F);
  for (int i = 1; i < kKnots && first < static_cast<double>(middle); ++i) {
    const double low = knot(i - 1);
    const double high = knot(i);
    const double before = nearer(low);
    const double after = nearer(high);
    for (auto at = std::llround(std::ceil(low)); static_cast<double>(at) <= high && at <= middle; ++at) {
      if (curve[middle + at] <=
          1.2 * std::lerp(before, after, (static_cast<double>(at) - low) / (high - low)))
        curve[middle + at] = 0;
    }
  }
}

BandPeak peak_of(const ToneBand& band, const DepthRange& range, bool is_in_line) {
  BandPeak peak{&band, band.significance};
  if (is_in_line) drop_sensor_lobe(band, peak.curve);
  const auto allows = [&](std::int64_t index) {
    return range.allows(band.depth(static_cast<double>(index)));
  };
  for (std::int64_t index = 0; index < std::ssize(peak.curve); ++index) {
    if (!allows(index)) peak.curve[index] = 0;
  }
  const std::int64_t best = std::ranges::max_element(peak.curve) - peak.curve.begin();
  peak.height = peak.curve[best];
  const double before = band.significance[std::max<std::int64_t>(best - 1, 0)];
  const double after = band.significance[std::min<std::int64_t>(best + 1, std::ssize(peak.curve) - 1)];
  const bool is_summit = peak.height > std::max(before, after);
  peak.depth = band.depth(static_cast<double>(best) +
                          (is_summit ? (after - before) / (2 * (2 * peak.height - before - after)) : 0));
  peak.at_end = (before > peak.height && !allows(best - 1)) || (after > peak.height && !allows(best + 1));
  return peak;
}

/// Whether no strong peak lies further from the sensor, as that of a lens does beyond its caustic. The
/// logarithm that gives an in-line tone repeats it at twice the depth, so a peak there does not count, but
/// one at half does.
bool stands_alone(const BandPeak& peak) {
  const ToneBand& band = *peak.band;
  const std::vector<float>& curve = band.significance;
  const double strong = std::max(0.5 * peak.height, 2 * kLeastSignificance);
  const auto is_near = [&](double depth, double other) {
    return std::abs(depth - other) < 2 * band.depth_of_field;
  };
  for (std::size_t i = 1; i + 1 < curve.size(); ++i) {
    const double depth = band.depth(static_cast<double>(i));
    const bool counts = !is_near(depth, peak.depth) && (depth > peak.depth ? !is_near(depth / 2, peak.depth)
                                                                           : is_near(2 * depth, peak.depth));
    if (counts && curve[i] > std::max<double>({strong, curve[i - 1], curve[i + 1]})) return false;
  }
  return true;
}

/// The allowed part of the curve about a depth, in at most a few hundred points that keep its peaks.
void add_curve(Focus& focus, const ToneBand& band, const DepthRange& range, bool is_in_line) {
  constexpr int kMostPoints = 400;
  const double far = std::max(2.5 * std::abs(focus.depth), 40 * band.depth_of_field);
  std::vector<std::size_t> shown;
  for (std::size_t index = 0; index < band.significance.size(); ++index) {
    const double depth = band.depth(static_cast<double>(index));
    if (std::abs(depth) <= far && range.holds(depth) && (!is_in_line || depth * focus.depth >= 0))
      shown.push_back(index);
  }
  const auto stride = ceil_div<std::int64_t>(std::ssize(shown), kMostPoints);
  for (auto first = shown.begin(); first != shown.end();) {
    const auto end = std::ranges::next(first, stride, shown.end());
    const std::size_t best = *std::ranges::max_element(
        std::exchange(first, end), end, {}, [&](std::size_t index) { return band.significance[index]; });
    focus.depths.push_back(band.depth(static_cast<double>(best)));
    focus.scores.push_back(band.significance[best]);
  }
}

}  // namespace

bool Tone::is_sure_in_line() const {
  const bool has_finer_rival = std::ranges::any_of(
      rivals, [&](const Focus& rival) { return rival.depth_of_field < focus.depth_of_field; });
  return stands_alone && (is_far() ? voters > 2 || is_clear() : voters > 2 && is_clear() && !has_finer_rival);
}

Tone vote(std::span<const ToneBand> bands, const DepthRange& range, bool is_in_line) {
  std::vector<BandPeak> peaks;
  for (const ToneBand& band : bands) peaks.push_back(peak_of(band, range, is_in_line));
  std::erase_if(peaks, [](const BandPeak& peak) { return peak.height <= kLeastSignificance; });
  std::ranges::sort(peaks, std::greater{}, &BandPeak::height);
  Tone tone{.has_contrast = true};
  const ToneBand* band = &bands.front();
  for (auto leader = peaks.begin(); leader != peaks.end(); ++leader) {
    const std::size_t voters = std::count_if(leader, peaks.end(), [&](const BandPeak& other) {
      return std::abs(other.depth - leader->depth) <=
             0.02 * std::abs(leader->depth) + other.band->depth_of_field / 2;
    });
    if (tone.voters > 0 && (voters < 3 || voters <= tone.voters)) continue;
    band = leader->band;
    const double depth = is_in_line && !range.holds(leader->depth) ? -leader->depth : leader->depth;
    tone = {{.depth = depth, .at_end = leader->at_end, .verdict = Verdict::uncertain},
            true,
            voters,
            leader->height,
            band->ceiling,
            stands_alone(*leader)};
    tone.focus.depth_of_field = band->depth_of_field;
    if (is_in_line && tone.is_clear() && tone.is_far()) break;
  }
  tone.focus.depth_of_field = band->depth_of_field;
  std::ranges::sort(peaks, {}, &BandPeak::band);
  for (const BandPeak& peak : peaks) {
    const auto covers = [&](const Focus& other) {
      return std::abs(other.depth - peak.depth) <= other.depth_of_field / 2;
    };
    if (!covers(tone.focus) && std::ranges::none_of(tone.rivals, covers))
      tone.rivals.push_back({.depth = peak.depth, .depth_of_field = peak.band->depth_of_field});
  }
  add_curve(tone.focus, *band, range, is_in_line);
  return tone;
}

}  // namespace wavefold::holography
