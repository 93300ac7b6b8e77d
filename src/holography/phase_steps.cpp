// A frame is a + 2 Re w cos(shift) + 2 Im w sin(shift), with w = O conj R.

#include "holography/kernels/phases.hpp"
#include "holography/plane_processor.hpp"
#include "holography/search.hpp"

namespace wavefold::holography {
namespace {

std::vector<double> checked_shifts(const ArrayView& frames, std::vector<double> shifts) {
  require_real(frames.dtype);
  plane_size(frames.shape, "the stack of frames");
  const int count = plane_count(frames.shape);
  require(count >= 3, "phase shifting needs at least 3 frames, not {}", count);
  require(shifts.empty() || std::ssize(shifts) == count, "there are {} frames, but {}", count,
          counted(std::ssize(shifts), "phase shift"));
  for (int k = static_cast<int>(shifts.size()); k < count; ++k) shifts.push_back(kTurn<double> * k / count);
  return shifts;
}

/// Of each frame in the least-squares w.
std::vector<Complex<double>> weights_for(const std::vector<double>& shifts) {
  NormalSums<3> sums{};
  for (const double shift : shifts) sums.add({1, std::cos(shift), std::sin(shift)}, 0);
  std::vector<Complex<double>> weights;
  for (const double shift : shifts) {
    const auto own = solve_normal(sums.sum, std::array{1.0, std::cos(shift), std::sin(shift)}, 3);
    if (!own)
      throw ArgumentError(
          "at least 3 of the phase shifts must be finite and differ by other than whole turns");
    weights.push_back({(*own)[1] / 2, (*own)[2] / 2});
  }
  return weights;
}

}  // namespace

Array phase_shift(const ArrayView& frames, const std::vector<double>& shifts, const Execution& execution) {
  const auto weights = weights_for(checked_shifts(frames, shifts));
  return in_precision_of(frames.dtype, [&]<class Real>() {
    const PlaneProcessor<Real> processor(execution, frames.device);
    Array field = processor.result({frames.shape[1], frames.shape[2]}, Form::complex, frames.device);
    processor.deliver(processor.combine(processor.bring(frames), weights, "a frame"), Form::complex, field);
    return field;
  });
}

std::vector<double> estimate_shifts(const ArrayView& frames, std::vector<double> start, int iterations,
                                    const Execution& execution) {
  std::vector<double> shifts = checked_shifts(frames, std::move(start));
  require(iterations >= 1 && iterations <= 10'000, "there can be 1 to 10000 iterations, not {}", iterations);
  return in_precision_of(frames.dtype, [&]<class Real>() {
    const PlaneProcessor<Real> processor(execution, frames.device);
    const engine::Resident stack = processor.bring(frames);
    for (int iteration = 0; iteration < iterations; ++iteration) {
      const Fields<Real> field = processor.combine(stack, weights_for(shifts), "a frame");
      const auto fits = processor.queue().reduce({static_cast<int>(shifts.size()), field.batch().extent},
                                                 FitFringes<Real>{stack.elements, field.data()});
      std::ranges::transform(fits, shifts.begin(), [](const NormalSums<3>& sums) {
        const auto own = solve_normal(sums.sum, std::span(sums.sum).last(3), 3);
        if (!own) throw ArgumentError("the frames have no fringes, so their shifts cannot be estimated");
        return std::atan2((*own)[2], (*own)[1]);
      });
    }
    for (const double first = shifts[0]; double& shift : shifts)
      shift = std::fmod(shift - first + kTurn<double>, kTurn<double>);
    return shifts;
  });
}

}  // namespace wavefold::holography
