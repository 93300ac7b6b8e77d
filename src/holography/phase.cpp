#include "holography/loops/phases.hpp"
#include "holography/search.hpp"
#include "holography/stages.hpp"

namespace wavefold::holography {

template <class Real>
Fields<Real> phases_of(const Bench<Real>& bench, const Fields<Real>& fields, Pair size) {
  Fields<Real> phases = bench.make(fields.items, size);
  bench.queue().each(phases.batch(), TakePhase<Real>{phases.data(), fields.planes()});
  return phases;
}

template <class Real>
std::int64_t unwrap_in_place(const Bench<Real>& bench, const Fields<Real>& phases, bool congruent) {
  engine::LoopQueue& queue = bench.queue();
  const Fields<Real> work = bench.make(phases.items, phases.size);
  const Folded<Real> solution{work.planes()};
  std::int64_t residues = 0;
  for (const Totals<1>& own : queue.reduce(phases.batch(), Divergence<Real>{solution, phases.planes()}))
    residues += std::llround(own.sum[0]);
  bench.transform(work, Sign::forward);
  queue.each(work.folded(), SolvePoisson<Real>{work.planes()});
  bench.transform(work, Sign::inverse);
  std::vector<Real> constants;
  for (const auto& [sum] : queue.reduce(phases.batch(), Mismatch<Real>{phases.data(), solution}))
    constants.push_back(static_cast<Real>(std::atan2(sum[1], sum[0])));
  queue.each(phases.batch(), Unwrap<Real>{phases.data(), solution, queue.upload(constants).get(), congruent});
  return residues;
}

template <class Real>
void flatten_in_place(const Bench<Real>& bench, const Fields<Real>& phases, const FlattenOptions& options) {
  require(!options.mask || !options.border, "a mask takes the place of the border");
  const int border = options.border.value_or(std::max(1, std::min(phases.size.row, phases.size.col) / 10));
  require(border > 0, "the border must be at least 1 pixel wide, not ", border);
  const engine::Resident mask = bench.bring_mask(options.mask, "the mask", phases.size);
  const bool is_plane = options.surface == Surface::plane;
  std::vector<Monomials> surfaces;
  for (const auto& sums :
       bench.queue().reduce(phases.batch(), FitSurface<Real>{phases.planes(), mask.elements, border})) {
    const auto fit =
        solve_normal(sums.sum, std::span(sums.sum).last(Monomials::kCount), is_plane ? 3 : Monomials::kCount);
    if (!fit)
      throw ArgumentError(concat("the background's ", sums.sum[0], " pixels do not determine a ",
                                 is_plane ? "plane" : "quadric"));
    std::ranges::copy(*fit, surfaces.emplace_back().values);
  }
  bench.queue().each(phases.batch(),
                     SubtractSurface<Real>{phases.planes(), bench.queue().upload(surfaces).get()});
}

template Fields<float> phases_of(const Bench<float>&, const Fields<float>&, Pair);
template Fields<double> phases_of(const Bench<double>&, const Fields<double>&, Pair);
template std::int64_t unwrap_in_place(const Bench<float>&, const Fields<float>&, bool);
template std::int64_t unwrap_in_place(const Bench<double>&, const Fields<double>&, bool);
template void flatten_in_place(const Bench<float>&, const Fields<float>&, const FlattenOptions&);
template void flatten_in_place(const Bench<double>&, const Fields<double>&, const FlattenOptions&);

Unwrapped unwrap(const ArrayView& phase, bool congruent, const Execution& execution) {
  std::int64_t residues = 0;
  const Array result =
      map_planes(phase, "the phase", Form::real, execution, [&](const auto& bench, auto phases) {
        if (is_complex(phase.dtype)) phases = phases_of(bench, phases, phases.size);
        residues += unwrap_in_place(bench, phases, congruent);
        return phases;
      });
  check_residues(residues, execution.warning);
  return {result, residues};
}

void check_residues(std::int64_t residues, const WarningCallback& warning) {
  if (residues > 0)
    warn(warning, concat("the phase has ", counted(residues, "residue"),
                         ", where it is dark or too steep; near them it may be unwrapped wrongly"));
}

Array flatten(const ArrayView& phase, const FlattenOptions& options, const Execution& execution) {
  require_real(phase.dtype);
  return map_planes(phase, "the phase", Form::real, execution, [&](const auto& bench, auto phases) {
    flatten_in_place(bench, phases, options);
    return phases;
  });
}

}  // namespace wavefold::holography
