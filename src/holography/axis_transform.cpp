// For a real object at the depth d, U(f) U(-f) has the phase -2 pi wavelength d f^2. Binned along f^2 it is a
// tone, which one transform finds roughly, and exact sums then refine.

#include "engine/lengths.hpp"
#include "holography/kernels/spectra.hpp"
#include "holography/propagator.hpp"
#include "holography/search.hpp"

namespace wavefold::holography {
namespace {

/// The depths on either side of the best one that the bins give, within the interval.
Interval rough_depth(engine::Queue& queue, Batch batch, Quadrant quadrant, double largest_squared,
                     double wavelength, Interval interval) {
  constexpr double kMostBins = 1 << 20;
  // A bin's phase errs by under pi / 32 at any depth of the interval.
  const double width = 1 / (32 * wavelength * std::max(-interval[0], interval[1]));
  const double bins = std::floor(largest_squared / width) + 2;
  require(bins <= kMostBins, "the interval is {} times as far as this method can search; check the units",
          bins / kMostBins);
  std::vector<std::complex<double>> line;
  for (const auto& [sum] : queue.histogram(batch, static_cast<int>(bins), BinTones{quadrant, width}))
    line.emplace_back(sum[0], sum[1]);
  const int length = engine::fast_length(4 * static_cast<int>(bins));
  line.resize(length);
  engine::exact_fft(line, {length}, Sign::inverse);

  const double step = 1 / (length * width * wavelength);
  Best best{interval[0], -1};
  for (auto k = std::llround(std::ceil(interval[0] / step)); static_cast<double>(k) * step <= interval[1];
       ++k) {
    const double value = std::abs(line[wrap<std::int64_t>(k, length)]);
    if (value > best.value) best = {static_cast<double>(k) * step, value};
  }
  return {std::max(interval[0], best.at - step), std::min(interval[1], best.at + step)};
}

}  // namespace

AxisDepth depth_by_axis_transform(const ArrayView& field, Interval interval, const Optics& optics, double na,
                                  const Execution& execution) {
  constexpr double kLeastCoherence = 0.1;
  constexpr double kNegligibleDecay = 20;
  require_collimated(optics, "the axis transformation");
  require(na > 0 && std::isfinite(na), "the aperture must be positive, not {}", na);
  interval = ordered(interval);
  const Pair size = plane_size(field.shape, "the field", false);
  const PropagationStep grid = step_of(0, optics, size);
  const double decay = std::numbers::pi * std::pow(grid.wavelength / na, 2);
  const AxisDepth found = in_precision_of(field.dtype, [&]<class Real>() {
    const PlaneProcessor<Real> processor(execution, field.device);
    engine::Queue& queue = processor.queue();
    const Fields<Real> spectrum = processor.load(field, "the field");
    processor.transform(spectrum, Sign::forward);
    const Fields<Real> fold{nullptr, 1, size / 2 + 1};
    const auto tones = queue.allocate<Complex<double>>(fold.batch().voxels());
    const Quadrant quadrant{tones.get(), grid.frequency_step};
    const double floor =
        1e-12 * queue.reduce(spectrum.batch(), LargestProduct<Real>{spectrum.planes()})[0].most + 1e-300;
    const double weight =
        queue.reduce(fold.batch(), FoldTones<Real>{quadrant, spectrum.planes(), decay, floor})[0].sum[0];
    require(weight > 0, "an aperture of {} passes none of the field's frequencies", na);

    const double largest =
        std::min(kNegligibleDecay / decay, quadrant.squared({0, 0, size.row / 2, size.col / 2, 0, 0}));
    const Interval near = rough_depth(queue, fold.batch(), quadrant, largest, grid.wavelength, interval);
    const auto coherence = [&](double depth) {
      const auto [sum] = queue.reduce(fold.batch(), SumTones{quadrant, grid.wavelength * depth})[0];
      return std::hypot(sum[0], sum[1]) / weight;
    };
    const double middle = std::midpoint(near[0], near[1]);
    const double tolerance = 5e-5 * (near[1] - near[0]);
    const Best best = maximize(coherence, near, Best{middle, coherence(middle)}, tolerance);
    return AxisDepth{best.at, best.value,
                     std::min(best.at - interval[0], interval[1] - best.at) < 2 * tolerance};
  });
  if (found.coherence < kLeastCoherence) {
    warn(execution.warning,
         formatted("the coherence is only {:.2g}: no real object lies in one plane of this interval",
                   found.coherence));
  } else if (found.at_end) {
    warn(execution.warning,
         "the coherence has no maximum inside the interval; try a wider one, or the other sign");
  }
  return found;
}

}  // namespace wavefold::holography
