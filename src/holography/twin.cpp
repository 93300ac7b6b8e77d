#include "holography/propagator.hpp"
#include "holography/samples.hpp"
#include "holography/stages.hpp"

namespace wavefold::holography {

template <class Real>
Fields<Real> without_twin(const PlaneProcessor<Real>& processor, const Fields<Real>& amplitudes,
                          const std::vector<double>& depths, const Optics& optics, const TwinOptions& options,
                          const ProgressCallback& progress) {
  require(options.iterations >= 0, "the number of iterations cannot be {}", options.iterations);
  const engine::Resident support = processor.bring_mask(options.support, "the support", amplitudes.size);
  // The object may not gain light, so the background must lie at 1 whatever the laser's power. The fringes
  // alone move the median by up to a hundredth.
  std::vector<double> scales;
  for (const HostPlane& samples :
       samples_of(processor, amplitudes, amplitudes.size, step_for(amplitudes.size, 2e4))) {
    const double level = median_of(samples);
    scales.push_back(level > 0 && std::abs(level - 1) > 0.01 ? 1 / level : 1);
  }
  processor.scale(amplitudes, scales);
  const Fields<Real> fields = processor.copy(amplitudes);
  const auto go = [&](double sign) {
    std::vector<PropagationStep> steps;
    for (const double depth : depths) steps.emplace_back(step_of(-depth, optics, fields.size)).z *= sign;
    return Propagator(processor, fields, {.padding = Padding::none}).finally_at(steps);
  };
  for (int iteration = 0; iteration < options.iterations; ++iteration) {
    processor.queue().each(fields.batch(), ForbidGain<Real>{go(1).data(), support.elements});
    processor.queue().each(fields.batch(), RestoreAmplitude<Real>{go(-1).planes(), amplitudes.data()});
    if (progress) progress(iteration + 1, options.iterations);
  }
  return go(1);
}

template Fields<float> without_twin(const PlaneProcessor<float>&, const Fields<float>&,
                                    const std::vector<double>&, const Optics&, const TwinOptions&,
                                    const ProgressCallback&);
template Fields<double> without_twin(const PlaneProcessor<double>&, const Fields<double>&,
                                     const std::vector<double>&, const Optics&, const TwinOptions&,
                                     const ProgressCallback&);

Array remove_twin(const ArrayView& hologram, double depth, const Optics& optics, const TwinOptions& options,
                  const Execution& execution, const ProgressCallback& progress) {
  require_real(hologram.dtype);
  require_optics(optics);
  check_distance(-depth, optics, plane_size(hologram.shape, "the hologram"), execution.warning);
  return map_planes(hologram, "the hologram", Form::complex, execution,
                    [&]<class Real>(const PlaneProcessor<Real>& processor, const Fields<Real>& frames) {
                      processor.queue().each(frames.batch(), Root<Real>{frames.data(), 1});
                      return without_twin(processor, frames, std::vector(frames.items, depth), optics,
                                          options, progress);
                    });
}

}  // namespace wavefold::holography
