// Unwrapping: one Poisson solve, and where that leaves residues or gaps, the rounds of "kernels/cuts.hpp".

#include "holography/kernels/cuts.hpp"
#include "holography/stages.hpp"

namespace wavefold::holography {
namespace {

/// Replaces a folded divergence by the surface that has it.
template <class Real>
void solve_poisson(const PlaneProcessor<Real>& processor, const Fields<Real>& work) {
  processor.transform(work, Sign::forward);
  processor.queue().each(work.folded(), SolvePoisson<Real>{work.planes()});
  processor.transform(work, Sign::inverse);
}

template <class Real>
std::vector<Real> angles_of(const std::vector<Totals<2>>& sums) {
  std::vector<Real> angles(sums.size());
  std::ranges::transform(sums, angles.begin(), [](const Totals<2>& own) {
    return static_cast<Real>(std::atan2(own.sum[1], own.sum[0]));
  });
  return angles;
}

/// The costs of one plane's rounds.
class CutCosts {
 public:
  /// At a cost of 0, or once 8 rounds have gained under 2 %.
  [[nodiscard]] bool is_done() const {
    constexpr std::size_t kPatience = 8;
    return !least_.empty() &&
           (least_.back() == 0 ||
            (least_.size() > kPatience && least_.back() > 0.98 * least_[least_.size() - 1 - kPatience]));
  }
  /// Whether it is the best so far.
  bool take(double cost) {
    if (is_done()) return false;
    least_.push_back(least_.empty() ? cost : std::min(cost, least_.back()));
    return cost == least_.back();
  }

 private:
  std::vector<double> least_;
};

template <class Real>
void weigh_edges(const PlaneProcessor<Real>& processor, const Edges<Real>& edges, Batch batch,
                 const Fields<Real>& fields) {
  engine::Queue& queue = processor.queue();
  const Pair size = edges.phases.size;
  std::vector<Real> units;
  for (const Summary& own : queue.reduce(batch, Summarize<Real>{fields.planes()}))
    units.push_back(static_cast<Real>(own.amplitude > 0 ? own.count / own.amplitude : 0));
  std::vector<Complex<Real>> scales;
  const auto over_mean = [](double sum, double count) {
    return static_cast<Real>(sum > 0 ? count / sum : 0);
  };
  for (const auto& [sum] : queue.reduce(
           batch, MeasureCoherence<Real>{edges.weights, fields.planes(), size, queue.upload(units).get()}))
    scales.push_back(
        {over_mean(sum[0], (size.row - 1.0) * size.col), over_mean(sum[1], size.row * (size.col - 1.0))});
  queue.each(batch, StartEdges<Real>{edges, queue.upload(scales).get()});
}

template <class Real>
void unwrap_by_cuts(const PlaneProcessor<Real>& processor, const Fields<Real>& phases,
                    const Fields<Real>* fields, const Fields<Real>& work) {
  constexpr int kMostRounds = 60;
  engine::Queue& queue = processor.queue();
  const Batch batch = phases.batch();
  const Fields<Real> room = processor.make(3 * phases.items, phases.size);
  const Edges<Real> edges{phases.planes(), room.data(), room.data() + batch.voxels(),
                          room.data() + 2 * batch.voxels()};
  if (fields == nullptr) queue.each(batch, FromPhase<Real>{work.data(), phases.data()});
  weigh_edges(processor, edges, batch, fields != nullptr ? *fields : work);
  const Folded<Real> solution{work.planes()};
  std::vector<CutCosts> costs(phases.items);
  for (int round = 0; round < kMostRounds && !std::ranges::all_of(costs, &CutCosts::is_done); ++round) {
    CancelScope::poll();
    queue.each(batch, EdgeDivergence<Real>{solution, edges});
    solve_poisson(processor, work);
    std::vector<Real> constants = angles_of<Real>(queue.reduce(batch, AdvanceEdges<Real>{edges, solution}));
    const auto sums = queue.reduce(
        batch, CostOfCuts<Real>{edges, {phases.planes(), solution, queue.upload(constants).get()}});
    for (int item = 0; item < phases.items; ++item) {
      if (!costs[item].take(sums[item].sum[0])) constants[item] = NAN;
    }
    queue.each(batch, KeepBest<Real>{{phases.planes(), solution, queue.upload(constants).get()}});
  }
  queue.each(batch, TakeBest<Real>{phases.data()});
}

}  // namespace

template <class Real>
std::int64_t unwrap_in_place(const PlaneProcessor<Real>& processor, const Fields<Real>& phases,
                             const Fields<Real>* fields, UnwrapMethod method, bool congruent) {
  engine::Queue& queue = processor.queue();
  const Fields<Real> work = processor.make(phases.items, phases.size);
  const Folded<Real> solution{work.planes()};
  Totals<2> flaws{};
  for (const Totals<2>& own : queue.reduce(phases.batch(), Divergence<Real>{solution, phases.planes()}))
    flaws.merge(own);
  const auto [residues, gaps] = flaws.sum;
  if (method == UnwrapMethod::robust && congruent && residues + gaps > 0) {
    unwrap_by_cuts(processor, phases, fields, work);
  } else {
    solve_poisson(processor, work);
    const auto constants =
        angles_of<Real>(queue.reduce(phases.batch(), Mismatch<Real>{phases.data(), solution}));
    queue.each(phases.batch(),
               Unwrap<Real>{phases.data(), solution, queue.upload(constants).get(), congruent});
  }
  return std::llround(residues);
}

template std::int64_t unwrap_in_place(const PlaneProcessor<float>&, const Fields<float>&,
                                      const Fields<float>*, UnwrapMethod, bool);
template std::int64_t unwrap_in_place(const PlaneProcessor<double>&, const Fields<double>&,
                                      const Fields<double>*, UnwrapMethod, bool);

Unwrapped unwrap(const ArrayView& phase, bool congruent, const Execution& execution, UnwrapMethod method) {
  std::int64_t residues = 0;
  const Array result = in_precision_of(phase.dtype, [&]<class Real>() {
    const PlaneProcessor<Real> processor(execution, phase.device);
    const auto work = [&](const Fields<Real>& planes) {
      const bool is_field = is_complex(phase.dtype);
      Fields<Real> phases = is_field ? phases_of(processor, planes, planes.size) : planes;
      residues += unwrap_in_place(processor, phases, is_field ? &planes : nullptr, method, congruent);
      return phases;
    };
    return processor.map_planes(phase, "the phase", Form::real, work, {}, Gaps::allowed);
  });
  if (method == UnwrapMethod::least_squares || !congruent) check_residues(residues, execution.warning);
  return {result, residues};
}

void check_residues(std::int64_t residues, const WarningCallback& warning) {
  if (residues > 0)
    warn(warning,
         formatted("the phase has {}, where it is dark or too steep; least squares spread errors from them",
                   counted(residues, "residue")));
}

}  // namespace wavefold::holography
