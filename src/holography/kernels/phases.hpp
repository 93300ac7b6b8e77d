#pragma once

// Loops over phases, which are the real parts of their planes.

#include "holography/kernels/fields.hpp"

namespace wavefold::holography {

template <class Real>
inline constexpr Real kTurn = 2 * std::numbers::pi_v<Real>;

/// To [-pi, pi].
template <class Real>
WAVEFOLD_INLINE Real wrapped(Real phase) {
  return phase - kTurn<Real> * nearest(phase * (1 / kTurn<Real>));
}

template <class Real>
struct TakePhase {
  Complex<Real>* phases;
  Planes<Real> fields;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    phases[at.index] = {std::atan2(fields(at).im, fields(at).re), 0};
  }
};

/// The planes in Makhoul's order, where a DFT gives the DCT: even indices rise, and odd ones fall from the
/// end.
template <class Real>
struct Folded {
  Planes<Real> planes;

  WAVEFOLD_INLINE Complex<Real>& operator()(Voxel at) const {
    const auto place = [](int index, int length) {
      return index % 2 == 0 ? index / 2 : length - 1 - index / 2;
    };
    return planes.row(at.item, place(at.y, planes.size.row))[place(at.x, planes.size.col)];
  }
};

/// Of the wrapped differences, with no flux across the border. It counts the residues, and the
/// pixels that are NaN, whose differences are 0.
template <class Real>
struct Divergence {
  using State = Totals<2>;
  Folded<Real> result;
  Planes<Real> phases;

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    const auto [rows, columns] = phases.size;
    const Complex<Real>* own = &phases(at);
    const auto rise = [&](int from, int to) {
      const Real difference = wrapped(own[to].re - own[from].re);
      return std::isnan(difference) ? 0 : difference;
    };
    const Real down = at.y + 1 < rows ? rise(0, columns) : 0;
    const Real across = at.x + 1 < columns ? rise(0, 1) : 0;
    result(at) = {down - (at.y > 0 ? rise(-columns, 0) : 0) + across - (at.x > 0 ? rise(-1, 0) : 0), 0};
    if (at.y + 1 < rows && at.x + 1 < columns &&
        std::abs(across + rise(1, columns + 1) - rise(columns, columns + 1) - down) > 1 &&
        !std::isnan(own[0].re + own[1].re + own[columns].re + own[columns + 1].re))
      state.sum[0] += 1;
    state.sum[1] += std::isnan(own->re) ? 1 : 0;
  }
};

/// Divides the DCT X by the Laplacian's eigenvalues, in the DFT V of the folded plane. With w = exp(-i pi k /
/// 2N), w V(k) is X(k) - i X(N - k) along each axis, so the rows ky and -ky hold four coefficients in each
/// column. The eigenvalue along an axis is -4 (Im w)^2 at k, and -4 (Re w)^2 at N - k. The loop's y is |ky|.
template <class Real>
struct SolvePoisson {
  Planes<Real> spectra;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const auto [rows, columns] = spectra.size;
    const Complex<Real> wy = turned<Real>(static_cast<Real>(at.y) / static_cast<Real>(-4 * rows));
    const Complex<Real> wx = turned<Real>(static_cast<Real>(at.x) / static_cast<Real>(-4 * columns));
    const Complex<Real> upper_turn = multiply(wx, wy);
    const Complex<Real> lower_turn = engine::multiply<true>(wx, wy);
    Complex<Real>& upper = spectra(at);
    Complex<Real>& lower = spectra.row(at.item, engine::opposite_index(at.y, rows))[at.x];
    const Complex<Real> p = multiply(upper, upper_turn);
    const Complex<Real> q = multiply(lower, lower_turn);
    const auto solved = [&](Real twice, Real along_y, Real along_x) {
      const Real eigenvalue = -4 * (along_y * along_y + along_x * along_x);
      return eigenvalue < 0 ? twice / (2 * eigenvalue * static_cast<Real>(rows) * static_cast<Real>(columns))
                            : 0;
    };
    const Real low_low = solved(p.re + q.re, wy.im, wx.im);
    const Real high_high = solved(q.re - p.re, wy.re, wx.re);
    const Real high_low = solved(q.im - p.im, wy.re, wx.im);
    const Real low_high = solved(-p.im - q.im, wy.im, wx.re);
    lower = engine::multiply<true>(Complex<Real>{low_low + high_high, high_low - low_high}, lower_turn);
    upper = engine::multiply<true>(Complex<Real>{low_low - high_high, -high_low - low_high}, upper_turn);
  }
};

/// The sum of exp(i (phase - solution)), whose angle is the constant that the solution lacks.
template <class Real>
struct Mismatch {
  using State = Totals<2>;
  const Complex<Real>* phases;
  Folded<Real> solution;

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    const Complex<Real> term = turned<Real>((phases[at.index].re - solution(at).re) * (1 / kTurn<Real>));
    if (!is_missing(term)) state.merge(State{{term.re, term.im}});
  }
};

/// A phase that is NaN stays so.
template <class Real>
struct Unwrap {
  Complex<Real>* phases;
  Folded<Real> solution;
  const Real* constants;
  bool is_congruent;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const Real smooth = solution(at).re + constants[at.item];
    Real& phase = phases[at.index].re;
    phase = is_congruent ? phase + kTurn<Real> * nearest((smooth - phase) * (1 / kTurn<Real>))
                         : smooth + 0 * phase;
  }
};

/// The sums of a least-squares fit to `Count` functions: each with those up to itself, and then with the
/// data.
template <int Count>
struct NormalSums : Totals<Count*(Count + 3) / 2> {
  WAVEFOLD_INLINE void add(const double (&functions)[Count], double value) {
    engine::unroll<Count>([&](auto i) {
      constexpr int kRow = decltype(i)::value;
      engine::unroll<kRow + 1>(
          [&](auto j) { this->sum[kRow * (kRow + 1) / 2 + j] += functions[kRow] * functions[j]; });
      this->sum[Count * (Count + 1) / 2 + kRow] += functions[kRow] * value;
    });
  }
};

/// 1, y, x, y^2, xy and x^2, with the plane within [-1, 1].
struct Monomials {
  static constexpr int kCount = 6;
  double values[kCount];

  WAVEFOLD_INLINE static Monomials at(Voxel pixel, Pair size) {
    const double y = pixel.y * (2.0 / size.row) - 1;
    const double x = pixel.x * (2.0 / size.col) - 1;
    return {{1, y, x, y * y, x * y, x * x}};
  }
};

/// Over a mask, or if there is none, a border.
template <class Real>
struct FitSurface {
  using State = NormalSums<Monomials::kCount>;
  Planes<Real> phases;
  Elements mask;
  int border;

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    const auto is_outer = [&](int index, int length) { return index < border || index >= length - border; };
    if (std::isnan(phases(at).re)) return;
    if (mask.data != nullptr ? mask(at) > 0.5
                             : is_outer(at.y, phases.size.row) || is_outer(at.x, phases.size.col))
      state.add(Monomials::at(at, phases.size).values, phases(at).re);
  }
};

template <class Real>
struct SubtractSurface {
  Planes<Real> phases;
  const Monomials* coefficients;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const Monomials own = Monomials::at(at, phases.size);
    double rest = phases(at).re;
    engine::unroll<Monomials::kCount>(
        [&](auto i) { rest -= coefficients[at.item].values[i] * own.values[i]; });
    phases(at).re = static_cast<Real>(rest);
  }
};

/// Each frame against 1 and the cosine and sine of a field's phase.
template <class Real>
struct FitFringes {
  using State = NormalSums<3>;
  Elements frames;
  const Complex<Real>* field;

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    const Complex<double> direction = direction_of(narrowed<double>(field[at.in_item]));
    const double functions[]{1, direction.re, direction.im};
    state.add(functions, frames(at));
  }
};

}  // namespace wavefold::holography
