#include "holography/propagator.hpp"
#include "holography/stages.hpp"

namespace wavefold::holography {

template <class Real>
Fields<Real> without_twin(const PlaneProcessor<Real>& processor, const Fields<Real>& amplitudes, double depth,
                          const Optics& optics, const TwinOptions& options,
                          const ProgressCallback& progress) {
  require(options.iterations >= 0, "the number of iterations cannot be {}", options.iterations);
  const engine::Resident support = processor.bring_mask(options.support, "the support", amplitudes.size);
  const Fields<Real> fields = processor.copy(amplitudes);
  const PropagationStep back = step_of(-depth, optics, fields.size);
  const auto go = [&](double sign) {
    const std::vector steps(fields.items,
                            PropagationStep{sign * back.z, back.wavelength, back.frequency_step});
    return Propagator(processor, fields, {.padding = Padding::none}).finally_at(steps);
  };
  for (int iteration = 0; iteration < options.iterations; ++iteration) {
    processor.queue().each(fields.batch(), ForbidGain<Real>{go(1).data(), support.elements});
    processor.queue().each(fields.batch(), RestoreAmplitude<Real>{go(-1).data(), amplitudes.data()});
    if (progress) progress(iteration + 1, options.iterations);
  }
  return go(1);
}

template Fields<float> without_twin(const PlaneProcessor<float>&, const Fields<float>&, double, const Optics&,
                                    const TwinOptions&, const ProgressCallback&);
template Fields<double> without_twin(const PlaneProcessor<double>&, const Fields<double>&, double,
                                     const Optics&, const TwinOptions&, const ProgressCallback&);

Array remove_twin(const ArrayView& hologram, double depth, const Optics& optics, const TwinOptions& options,
                  const Execution& execution, const ProgressCallback& progress) {
  require_real(hologram.dtype);
  require_optics(optics);
  check_distance(-depth, optics, plane_size(hologram.shape, "the hologram"), execution.warning);
  return map_planes(
      hologram, "the hologram", Form::complex, execution,
      [&]<class Real>(const PlaneProcessor<Real>& processor, const Fields<Real>& frames) {
        if (const Summary own = processor.summarize(frames); std::abs(own.re / own.count - 1) > 0.5)
          warn(execution.warning,
               formatted(
                   "the hologram's mean is {}, but it must be divided by its background, which gives about 1",
                   own.re / own.count));
        processor.queue().each(frames.batch(), Root<Real>{frames.data(), 1});
        return without_twin(processor, frames, depth, optics, options, progress);
      });
}

}  // namespace wavefold::holography
