#pragma once

// Robust unwrapping minimises sum w |grad phase - g| by ADMM, where g are the wrapped differences. A value
// for each edge is a complex plane: the edge down from a pixel is its real part, and that across its
// imaginary.

#include "holography/kernels/phases.hpp"

namespace wavefold::holography {

/// The unit field of each phase.
template <class Real>
struct FromPhase {
  Complex<Real>* fields;
  const Complex<Real>* phases;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    fields[at.index] = turned<Real>(phases[at.index].re * (1 / kTurn<Real>));
  }
};

/// For each edge, the modulus of the 3x3 mean of u[i + 1] conj u[i], or 0 if one of its ends is missing or 0.
/// It gives their sums.
template <class Real>
struct MeasureCoherence {
  static constexpr int kWeight = 8;
  using State = Totals<2>;
  Complex<Real>* weights;
  Planes<Real> fields;
  Pair size;  ///< Of their corners.
  const Real* scales;

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    const auto coherence = [&](int down, int across) -> Real {
      const Pair last = size - Pair{1 + down, 1 + across};
      const auto product = [&](Pair wanted) {
        const auto [y, x] = max(Pair{}, min(wanted, last));
        const Complex<Real> own =
            engine::multiply<true>(scaled(fields.row(at.item, y + down)[x + across], scales[at.item]),
                                   scaled(fields.row(at.item, y)[x], scales[at.item]));
        return is_missing(own) ? Complex<Real>{} : own;
      };
      if (at.y > last.row || at.x > last.col || power_of(product({at.y, at.x})) == 0) return 0;
      Complex<Real> sum{};
      for (int near = 0; near < 9; ++near) sum = sum + product({at.y + near / 3 - 1, at.x + near % 3 - 1});
      return magnitude(sum);
    };
    const Complex<Real> both{coherence(1, 0), coherence(0, 1)};
    weights[at.index] = both;
    state.merge(State{{both.re, both.im}});
  }
};

template <class Real>
struct Edges {
  Planes<Real> phases;  ///< The real part is the wrapped phase, and the imaginary the best unwrapped one.
  Complex<Real>* weights;
  Complex<Real>* measured;
  Complex<Real>* states;  ///< v.

  /// b = clip(v, 0.2 w).
  [[nodiscard]] WAVEFOLD_INLINE Complex<Real> dual(std::int64_t index) const {
    const auto clipped = [](Real value, Real bound) {
      return value > bound ? bound : (value < -bound ? -bound : value);
    };
    const Complex<Real> bounds = scaled(weights[index], static_cast<Real>(0.2));
    return {clipped(states[index].re, bounds.re), clipped(states[index].im, bounds.im)};
  }
  /// The pixel below or beside one, or that pixel itself at the border, where the edge has no weight.
  [[nodiscard]] WAVEFOLD_INLINE Voxel next(Voxel at, int down, int across) const {
    at.y += at.y + 1 < phases.size.row ? down : 0;
    at.x += at.x + 1 < phases.size.col ? across : 0;
    return at;
  }
};

/// w = min(1, coherence / its mean), g, and v = 0.
template <class Real>
struct StartEdges {
  Edges<Real> edges;
  const Complex<Real>* scales;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const auto capped = [](Real weight) { return weight < 1 ? weight : 1; };
    Complex<Real>& weights = edges.weights[at.index];
    weights = {capped(weights.re * scales[at.item].re), capped(weights.im * scales[at.item].im)};
    const auto rise = [&](Real weight, int down, int across) {
      return weight > 0 ? wrapped(edges.phases(edges.next(at, down, across)).re - edges.phases(at).re) : 0;
    };
    edges.measured[at.index] = {rise(weights.re, 1, 0), rise(weights.im, 0, 1)};
    edges.states[at.index] = {};
  }
};

/// Of g + v - 2 b.
template <class Real>
struct EdgeDivergence {
  Folded<Real> result;
  Edges<Real> edges;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const auto flux = [&](std::int64_t index) {
      return edges.measured[index] + edges.states[index] - scaled(edges.dual(index), Real{2});
    };
    const Complex<Real> own = flux(at.index);
    const Real above = at.y > 0 ? flux(at.index - edges.phases.size.col).re : 0;
    const Real beside = at.x > 0 ? flux(at.index - 1).im : 0;
    result(at) = {own.re - above + own.im - beside, 0};
  }
};

/// v += 1.7 (grad solution - g - v + b). It gives the weighted sum of exp(i (phase - solution)).
template <class Real>
struct AdvanceEdges {
  using State = Totals<2>;
  Edges<Real> edges;
  Folded<Real> solution;

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    const Real own = solution(at).re;
    const Complex<Real> slopes{solution(edges.next(at, 1, 0)).re - own,
                               solution(edges.next(at, 0, 1)).re - own};
    Complex<Real>& both = edges.states[at.index];
    both = both +
           scaled(slopes - edges.measured[at.index] - both + edges.dual(at.index), static_cast<Real>(1.7));
    const Real weight = edges.weights[at.index].re + edges.weights[at.index].im;
    const Complex<Real> term = turned<Real>(weight > 0 ? (edges.phases(at).re - own) * (1 / kTurn<Real>) : 0);
    state.merge(State{{weight * term.re, weight * term.im}});
  }
};

/// The wrapped phases, plus the whole turns that bring them nearest to a solution plus its constant.
template <class Real>
struct Congruent {
  Planes<Real> phases;
  Folded<Real> solution;
  const Real* constants;

  WAVEFOLD_INLINE Real operator[](Voxel at) const {
    const Real phase = phases(at).re;
    return phase + kTurn<Real> * nearest((solution(at).re + constants[at.item] - phase) * (1 / kTurn<Real>));
  }
};

/// The sum of w |the turns that are cut|.
template <class Real>
struct CostOfCuts {
  using State = Totals<1>;
  Edges<Real> edges;
  Congruent<Real> unwrapped;

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    const Real own = unwrapped[at];
    const auto cost = [&](Real weight, Real measured, int down, int across) {
      const Real turns =
          nearest((unwrapped[edges.next(at, down, across)] - own - measured) * (1 / kTurn<Real>));
      return weight > 0 ? weight * std::abs(turns) : 0;
    };
    state.sum[0] += cost(edges.weights[at.index].re, edges.measured[at.index].re, 1, 0) +
                    cost(edges.weights[at.index].im, edges.measured[at.index].im, 0, 1);
  }
};

/// For the items whose constant is not NaN.
template <class Real>
struct KeepBest {
  Congruent<Real> unwrapped;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    if (!std::isnan(unwrapped.constants[at.item])) unwrapped.phases(at).im = unwrapped[at];
  }
};

template <class Real>
struct TakeBest {
  Complex<Real>* phases;

  WAVEFOLD_INLINE void operator()(Voxel at) const { phases[at.index] = {phases[at.index].im, 0}; }
};

}  // namespace wavefold::holography
