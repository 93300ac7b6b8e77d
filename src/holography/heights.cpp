// An object's field from in-line frames at several distances, by restoring each modulus in turn.

#include "holography/propagator.hpp"
#include "holography/stages.hpp"

namespace wavefold::holography {

// The padding's samples are left free. Momentum is linear, so the last height's plane serves for it.
template <class Real>
Fields<Real> retrieved(const PlaneProcessor<Real>& processor, const Fields<Real>& amplitudes,
                       const std::vector<double>& heights, const Optics& optics,
                       const ProgressCallback& progress) {
  constexpr int kRounds = 50;
  constexpr double kMomentum = 0.8;
  engine::Queue& queue = processor.queue();
  std::vector<double> scales;
  for (const auto& [sum] : queue.reduce(amplitudes.batch(), SumRealParts<Real>{amplitudes.planes()})) {
    require(sum[1] > 0, "frame {} is dark", scales.size());
    scales.push_back(std::sqrt(static_cast<double>(amplitudes.batch().voxels_per_item()) / sum[1]));
  }
  processor.scale(amplitudes, scales);
  Fields<Real> field = processor.filled(amplitudes.size * 2, 1);
  const Fields<Real> before = processor.copy(field);
  double height = heights.back();
  const auto go_to = [&](double next) {
    propagated(processor, field, {next - std::exchange(height, next)}, optics, {.padding = Padding::none});
  };
  for (int round = 0; round < kRounds; ++round) {
    queue.each(field.batch(), Extrapolate<Real>{field.data(), before.data(), static_cast<Real>(kMomentum)});
    for (int frame = 0; frame < amplitudes.items; ++frame) {
      go_to(heights[frame]);
      queue.each(field.over(amplitudes.size),
                 RestoreAmplitude<Real>{field.planes(), amplitudes.item(frame).data()});
    }
    if (progress) progress(round + 1, kRounds);
  }
  go_to(0);
  return field;
}

template Fields<float> retrieved(const PlaneProcessor<float>&, const Fields<float>&,
                                 const std::vector<double>&, const Optics&, const ProgressCallback&);
template Fields<double> retrieved(const PlaneProcessor<double>&, const Fields<double>&,
                                  const std::vector<double>&, const Optics&, const ProgressCallback&);

}  // namespace wavefold::holography
