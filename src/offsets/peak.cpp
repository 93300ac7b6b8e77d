#include "offsets/kernels/peak.hpp"

namespace wavefold::offsets {
namespace {

using std::numbers::pi;

/// The real part of periodic interpolation over an even number of samples, at a distance from one.
double periodic_weight(double distance, int samples) {
  return distance == 0 ? 1 : std::sin(pi * distance) / (samples * std::tan(pi * distance / samples));
}

/// sinc(0.75 d) cos^2(pi d / 8), within four samples.
double sinc_weight(double distance) {
  if (std::abs(distance) >= 4) return 0;
  const double angle = 0.75 * pi * distance;
  return (angle == 0 ? 1 : std::sin(angle) / angle) * std::pow(std::cos(pi * distance / 8), 2);
}

}  // namespace

std::vector<float> interpolation_weights(Interpolation method, int samples, int oversampling, int step) {
  const bool is_sinc = method == Interpolation::sinc;
  const std::size_t width = ceil_div(samples * oversampling, step);
  std::vector<float> weights((samples + 1) * width);
  std::vector<double> column(samples);
  for (std::size_t i = 0; i < width; ++i) {
    const double position = static_cast<double>(i * step) / oversampling;
    for (int n = 0; n < samples; ++n) {
      const double distance = std::remainder(position - n, samples);
      column[n] = is_sinc ? sinc_weight(distance) : periodic_weight(distance, samples);
    }
    const double total = std::accumulate(column.begin(), column.end(), 0.0);
    for (int n = 0; n < samples; ++n) weights[n * width + i] = static_cast<float>(column[n] / total);
    weights[samples * width + i] = is_sinc ? 0 : static_cast<float>(std::sin(pi * position) / samples);
  }
  return weights;
}

}  // namespace wavefold::offsets
