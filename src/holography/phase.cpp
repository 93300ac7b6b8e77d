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
std::int64_t unwrap_in_place(const PlaneProcessor<Real>& processor, const Fields<Real>& phases,
                             bool congruent) {
  engine::LoopQueue& queue = processor.queue();
  const Fields<Real> work = processor.make(phases.items, phases.size);
  const Folded<Real> solution{work.planes()};
  std::int64_t residues = 0;
  for (const Totals<1>& own : queue.reduce(phases.batch(), Divergence<Real>{solution, phases.planes()}))
    residues += std::llround(own.sum[0]);
  processor.transform(work, Sign::forward);
  queue.each(work.folded(), SolvePoisson<Real>{work.planes()});
  processor.transform(work, Sign::inverse);
  std::vector<Real> constants;
  for (const auto& [sum] : queue.reduce(phases.batch(), Mismatch<Real>{phases.data(), solution}))
    constants.push_back(static_cast<Real>(std::atan2(sum[1], sum[0])));
  queue.each(phases.batch(), Unwrap<Real>{phases.data(), solution, queue.upload(constants).get(), congruent});
  return residues;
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
template std::int64_t unwrap_in_place(const PlaneProcessor<float>&, const Fields<float>&, bool);
template std::int64_t unwrap_in_place(const PlaneProcessor<double>&, const Fields<double>&, bool);
template void flatten_in_place(const PlaneProcessor<float>&, const Fields<float>&, const FlattenOptions&);
template void flatten_in_place(const PlaneProcessor<double>&, const Fields<double>&, const FlattenOptions&);

Unwrapped unwrap(const ArrayView& phase, bool congruent, const Execution& execution) {
  std::int64_t residues = 0;
  const Array result =
      map_planes(phase, "the phase", Form::real, execution, [&](const auto& processor, auto phases) {
        if (is_complex(phase.dtype)) phases = phases_of(processor, phases, phases.size);
        residues += unwrap_in_place(processor, phases, congruent);
        return phases;
      });
  check_residues(residues, execution.warning);
  return {result, residues};
}

void check_residues(std::int64_t residues, const WarningCallback& warning) {
  if (residues > 0)
    warn(warning,
         formatted("the phase has {}, where it is dark or too steep; near them it may be unwrapped wrongly",
                   counted(residues, "residue")));
}

Array flatten(const ArrayView& phase, const FlattenOptions& options, const Execution& execution) {
  require_real(phase.dtype);
  return map_planes(phase, "the phase", Form::real, execution, [&](const auto& processor, auto phases) {
    flatten_in_place(processor, phases, options);
    return phases;
  });
}

}  // namespace wavefold::holography
