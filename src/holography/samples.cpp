#include "holography/samples.hpp"

#include <numeric>
#include <ranges>

#include "core/statistics.hpp"

namespace wavefold::holography {
namespace {

double median_of_known(std::vector<double> values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  return median(std::move(values));
}

double mean_of_known(const std::vector<double>& values) {
  double sum = 0;
  double known = 0;
  for (const double value : values) {
    sum += std::isnan(value) ? 0 : value;
    known += std::isnan(value) ? 0 : 1;
  }
  return sum / known;
}

std::vector<double> amplitudes_of(const HostPlane& field) {
  std::vector<double> amplitudes(field.values.size());
  std::ranges::transform(field.values, amplitudes.begin(),
                         [](auto value) { return std::sqrt(std::norm(value)); });
  return amplitudes;
}

/// The median amplitude of the lit area, however much of the frame is dark.
double usual_light(std::vector<double> amplitudes) {
  std::erase_if(amplitudes, [dark = 0.5 * mean_of_known(amplitudes)](double own) { return own < dark; });
  return median_of_known(std::move(amplitudes));
}

/// The known pixels from the first to the last lit one of each row, which leaves out a dark surround.
double pixels_within_light(std::span<const double> amplitudes, std::size_t columns, double least) {
  const auto is_dark = [&](double amplitude) { return !(amplitude > least); };
  std::int64_t count = 0;
  for (std::size_t first = 0; first < amplitudes.size(); first += columns)
    count += std::ranges::count_if(amplitudes.subspan(first, columns) | std::views::drop_while(is_dark) |
                                       std::views::reverse | std::views::drop_while(is_dark),
                                   [](double amplitude) { return !std::isnan(amplitude); });
  return static_cast<double>(count);
}

}  // namespace

double median_of(const HostPlane& plane) {
  std::vector<double> values(plane.values.size());
  std::ranges::transform(plane.values, values.begin(), [](auto value) { return value.real(); });
  return median_of_known(std::move(values));
}

std::vector<std::size_t> background_pixels(const HostPlane& field) {
  const auto [rows, columns] = field.size;
  const std::vector<double> amplitudes = amplitudes_of(field);
  const double least = 0.3 * mean_of_known(amplitudes);
  const int width = std::max(std::min(rows, columns) / 10, 1);
  std::vector<bool> is_outer(amplitudes.size());
  const auto mark_ends = [&](std::int64_t first, std::int64_t stride, int length) {
    for (const bool from_end : {false, true}) {
      for (int i = 0, marked = 0; i < length && marked < width; ++i) {
        const std::int64_t index = first + stride * (from_end ? length - 1 - i : i);
        if (!(amplitudes[index] > least)) continue;
        is_outer[index] = true;
        ++marked;
      }
    }
  };
  for (std::int64_t y = 0; y < rows; ++y) mark_ends(y * columns, 1, columns);
  for (int x = 0; x < columns; ++x) mark_ends(x, columns, rows);
  std::vector<std::size_t> indices;
  for (std::size_t index = 0; index < is_outer.size(); ++index) {
    if (is_outer[index]) indices.push_back(index);
  }
  return indices;
}

PhaseSamples::PhaseSamples(const HostPlane& field, HostPlane own)
    : light(mean_of_known(amplitudes_of(field))),
      background(background_pixels(field)),
      phase(std::move(own)) {}

double PhaseSamples::level(const PhaseSamples* before) const {
  std::vector<double> values;
  values.reserve(background.size());
  for (const std::size_t index : background)
    values.push_back(phase.values[index].real() -
                     (before != nullptr ? before->phase.values[index].real() : 0));
  return median_of_known(std::move(values));
}

double PhaseAnchor::take(PhaseSamples samples) {
  constexpr double kTurn = 2 * std::numbers::pi;
  // The phase of a frame that is far darker than its neighbour says nothing of that one's.
  if (last_ && last_->light < 0.1 * samples.light) last_.reset();
  const double level = samples.level(last_ ? &*last_ : nullptr);
  if (std::isnan(level)) return 0;
  const double turns = kTurn * std::round(level / kTurn);
  for (std::complex<double>& value : samples.phase.values) value -= turns;
  if (!last_ || samples.light > 0.1 * last_->light) last_ = std::move(samples);
  return turns;
}

std::optional<bool> is_negative(const HostPlane& field, const HostPlane& phase) {
  const std::vector<double> amplitudes = amplitudes_of(field);
  const double least = 0.5 * usual_light(amplitudes);
  const PhaseSamples samples(field, phase);
  const double level = samples.level(nullptr);
  std::vector<double> ripples;
  ripples.reserve(samples.background.size());
  for (const std::size_t index : samples.background)
    ripples.push_back(std::abs(phase.values[index].real() - level));
  const double plain = std::clamp(10 * median_of_known(std::move(ripples)), 0.1, 0.5);
  double lit = 0;
  double deep = 0;
  double high = 0;
  double cubes = 0;
  double moduli = 0;
  for (std::size_t index = 0; index < amplitudes.size(); ++index) {
    if (!(amplitudes[index] > least)) continue;
    const double height = phase.values[index].real() - level;
    lit += 1;
    deep += height < -plain ? 1 : 0;
    high += height > plain ? 1 : 0;
    cubes += height * height * height;
    moduli += std::abs(height * height * height);
  }
  if (deep + high <= 0.005 * lit) return {};
  return lit > 0.95 * pixels_within_light(amplitudes, field.size.col, least) && deep > 0.005 * lit &&
         cubes < -0.8 * moduli;
}

}  // namespace wavefold::holography
