#include "holography/kernels/phases.hpp"
#include "holography/search.hpp"
#include "holography/stages.hpp"

namespace wavefold::holography {

template <class Real>
Fields<Real> phases_of(const PlaneProcessor<Real>& processor, const Fields<Real>& fields, Pair size) {
  Fields<Real> phases = processor.make(fields.items, size);
  processor.queue().each(phases.batch(), TakePhase<Real>{phases.data(), fields.planes()});
  return phases;
}

template <class Real>
void flatten_in_place(const PlaneProcessor<Real>& processor, const Fields<Real>& phases,
                      const FlattenOptions& options) {
  require(!options.mask || !options.border, "a mask takes the place of the border");
  const int border = options.border.value_or(std::max(1, std::min(phases.size.row, phases.size.col) / 10));
  require(border > 0, "the border must be at least 1 pixel wide, not {}", border);
  const engine::Resident mask = processor.bring_mask(options.mask, "the mask", phases.size);
  const bool is_plane = options.surface == Surface::plane;
  std::vector<Monomials> surfaces;
  for (const auto& sums :
       processor.queue().reduce(phases.batch(), FitSurface<Real>{phases.planes(), mask.elements, border})) {
    const auto fit =
        solve_normal(sums.sum, std::span(sums.sum).last(Monomials::kCount), is_plane ? 3 : Monomials::kCount);
    if (!fit)
      throw ArgumentError(formatted("the background's {} pixels do not determine a {}", sums.sum[0],
                                    is_plane ? "plane" : "quadric"));
    std::ranges::copy(*fit, surfaces.emplace_back().values);
  }
  processor.queue().each(phases.batch(),
                         SubtractSurface<Real>{phases.planes(), processor.queue().upload(surfaces).get()});
}

template Fields<float> phases_of(const PlaneProcessor<float>&, const Fields<float>&, Pair);
template Fields<double> phases_of(const PlaneProcessor<double>&, const Fields<double>&, Pair);
template void flatten_in_place(const PlaneProcessor<float>&, const Fields<float>&, const FlattenOptions&);
template void flatten_in_place(const PlaneProcessor<double>&, const Fields<double>&, const FlattenOptions&);

Array flatten(const ArrayView& phase, const FlattenOptions& options, const Execution& execution) {
  require_real(phase.dtype);
  return in_precision_of(phase.dtype, [&]<class Real>() {
    const PlaneProcessor<Real> processor(execution, phase.device);
    const auto work = [&](const Fields<Real>& phases) {
      flatten_in_place(processor, phases, options);
      return phases;
    };
    return processor.map_planes(phase, "the phase", Form::real, work, {}, Gaps::allowed);
  });
}

}  // namespace wavefold::holography
