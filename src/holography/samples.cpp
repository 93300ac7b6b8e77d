#include "holography/samples.hpp"

#include <numeric>

#include "core/statistics.hpp"

namespace wavefold::holography {
namespace {

double median_of_known(std::vector<double> values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  return median(std::move(values));
}

std::vector<double> amplitudes_of(const HostPlane& field) {
  std::vector<double> amplitudes(field.values.size());
  std::ranges::transform(field.values, amplitudes.begin(),
                         [](auto value) { return std::sqrt(std::norm(value)); });
  return amplitudes;
}

double background_level(const HostPlane& field, const HostPlane& phase, const HostPlane* before) {
  std::vector<double> values;
  for (const std::size_t index : background_pixels(field))
    values.push_back(phase.values[index].real() - (before != nullptr ? before->values[index].real() : 0));
  return median_of_known(std::move(values));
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
  double sum = 0;
  double known = 0;
  for (const double amplitude : amplitudes) {
    sum += std::isnan(amplitude) ? 0 : amplitude;
    known += std::isnan(amplitude) ? 0 : 1;
  }
  const double least = 0.3 * sum / known;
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

double turns_of_background(const HostPlane& field, const HostPlane& phase, const HostPlane* before) {
  const double level = background_level(field, phase, before);
  return std::isnan(level) ? 0 : std::round(level / (2 * std::numbers::pi));
}

bool is_negative(const HostPlane& field, const HostPlane& phase) {
  const std::vector<double> amplitudes = amplitudes_of(field);
  const double least = 0.5 * median_of_known(amplitudes);
  const double level = background_level(field, phase, nullptr);
  double known = 0;
  double lit = 0;
  double deep = 0;
  double cubes = 0;
  double moduli = 0;
  for (std::size_t index = 0; index < amplitudes.size(); ++index) {
    known += std::isnan(amplitudes[index]) ? 0 : 1;
    if (!(amplitudes[index] > least)) continue;
    const double height = phase.values[index].real() - level;
    lit += 1;
    deep += height < -0.5 ? 1 : 0;
    cubes += height * height * height;
    moduli += std::abs(height * height * height);
  }
  return lit > 0.95 * known && deep > 0.005 * lit && cubes < -0.8 * moduli;
}

}  // namespace wavefold::holography
