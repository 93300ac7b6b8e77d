#pragma once

// Loops of the default search for the focus. About its background a thin object is a constant times a real
// function, so U(f) U(-f) is a tone along chi = 2 wavelength f^2 / (1 + sqrt(1 - wavelength^2 f^2)), whose
// frequency is the depth. Lengths are in units of the larger pitch.

#include "holography/kernels/fields.hpp"

namespace wavefold::holography {

/// An image's local background: its tapered and blurred copy, over the equally blurred taper.
template <class Real>
struct LocalBackground {
  Planes<Real> blurred;
  const Real* covers;  ///< 1 / the blurred taper, for the rows and then the columns.

  WAVEFOLD_INLINE Complex<Real> operator[](Voxel at) const {
    return scaled(blurred(at), covers[at.y] * covers[blurred.size.row + at.x]);
  }
};

template <class Real>
struct SumBackground {
  using State = Totals<1>;
  LocalBackground<Real> background;

  WAVEFOLD_INLINE void add(State& state, Voxel at) const { state.sum[0] += magnitude(background[at]); }
};

/// Replaces the blurred copy by the tapered image less its background, and without that background's phase.
/// It gives the power of that.
template <class Real>
struct TakeContrast {
  using State = Totals<1>;
  LocalBackground<Real> background;
  const Complex<Real>* images;
  const Real* tapers;  ///< For the rows and then the columns.
  const Real* shares;  ///< For each item 1, or 0 on a dark field.

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    const Complex<Real> local = scaled(background[at], shares[at.item]);
    const Complex<Real> contrast =
        scaled(engine::multiply<true>(images[at.index] - local, direction_of(local)),
               tapers[at.y] * tapers[background.blurred.size.row + at.x]);
    background.blurred(at) = contrast;
    state.sum[0] += power_of(contrast);
  }
};

/// The frequencies of a loop whose y and x are |ky| and |kx|.
struct ToneGrid {
  RowCol<float> step;
  float wavelength;
  float lowest;

  [[nodiscard]] WAVEFOLD_INLINE float frequency(Voxel at) const {
    return magnitude(
        Complex<float>{static_cast<float>(at.y) * step.row, static_cast<float>(at.x) * step.col});
  }
  [[nodiscard]] WAVEFOLD_INLINE float chi(float f) const {
    return 2 * wavelength * f * f / (1 + std::sqrt(1 - wavelength * wavelength * f * f));
  }
  /// How many frequencies each of the loop's two products stands for.
  [[nodiscard]] WAVEFOLD_INLINE float copies(Voxel at) const {
    return frequency(at) <= lowest ? 0.0F : (at.y > 0 && at.x > 0 ? 2.0F : 1.0F);
  }
};

/// U(f) U(-f) at (ky, kx), or if it `is_lower`, at (-ky, kx).
template <class Real>
WAVEFOLD_INLINE Complex<float> product_at(Planes<Real> spectra, Voxel at, bool is_lower) {
  const int opposite = engine::opposite_index(at.y, spectra.size.row);
  return narrowed<float>(multiply(
      spectra.row(at.item, is_lower ? opposite : at.y)[at.x],
      spectra.row(at.item, is_lower ? at.y : opposite)[engine::opposite_index(at.x, spectra.size.col)]));
}

WAVEFOLD_INLINE float log_modulus(Complex<float> product) {
  return 0.5F * std::log(power_of(product) + 1e-36F);
}

inline constexpr int kNoBin = 1'000'000'000;

/// In rings: the count, and the sums of log f and of log |U(f) U(-f)|.
template <class Real>
struct SumRings {
  static constexpr int kTerms = 4;
  Planes<Real> spectra;
  ToneGrid grid;
  float top;
  float per_frequency;

  [[nodiscard]] WAVEFOLD_INLINE int bin(Voxel at) const {
    const float f = grid.frequency(at);
    return f < top ? static_cast<int>(f * per_frequency) : kNoBin;
  }
  [[nodiscard]] WAVEFOLD_INLINE engine::Terms<kTerms> terms(Voxel at) const {
    const float copies = grid.copies(at);
    if (copies == 0) return {};
    return {
        2 * copies, 2 * copies * std::log(grid.frequency(at)),
        copies * (log_modulus(product_at(spectra, at, false)) + log_modulus(product_at(spectra, at, true))),
        0};
  }
};

/// A smooth function of log f, as a Chebyshev series.
struct RadialTrend {
  static constexpr int kCount = 7;
  float middle;
  float scale;
  float coefficients[kCount];

  [[nodiscard]] WAVEFOLD_INLINE float at(float f) const {
    const float x = (std::log(f) - middle) * scale;
    float last = 0;
    float before = 0;
    for (int order = kCount - 1; order > 0; --order) {
      const float next = coefficients[order] + 2 * x * last - before;
      before = last;
      last = next;
    }
    return coefficients[0] + x * last - before;
  }
};

/// Along chi, with the weight cos^2(pi f / 2 top): the terms' real and imaginary parts, squares and moduli. A
/// field's term is the direction of U(f) U(-f), and an intensity's its log modulus less the trend.
template <class Real>
struct BinBand {
  static constexpr int kTerms = 4;
  Planes<Real> spectra;
  ToneGrid grid;
  float top;
  float per_chi;
  const RadialTrend* trends;  ///< Only for intensities.

  [[nodiscard]] WAVEFOLD_INLINE int bin(Voxel at) const {
    const float f = grid.frequency(at);
    return f < top ? static_cast<int>(nearest(grid.chi(f) * per_chi)) : kNoBin;
  }
  [[nodiscard]] WAVEFOLD_INLINE engine::Terms<kTerms> terms(Voxel at) const {
    const float copies = grid.copies(at);
    if (copies == 0) return {};
    const float f = grid.frequency(at);
    const float cosine = std::cos(std::numbers::pi_v<float> / 2 * f / top);
    const float weight = cosine * cosine;
    const float trend = trends != nullptr ? trends[at.item].at(f) : 0;
    const auto term = [&](bool is_lower) {
      const Complex<float> product = product_at(spectra, at, is_lower);
      return scaled(
          trends != nullptr ? Complex<float>{log_modulus(product) - trend, 0} : direction_of(product),
          weight);
    };
    const Complex<float> upper = term(false);
    const Complex<float> lower = term(true);
    return {copies * (upper.re + lower.re), copies * (upper.im + lower.im),
            copies * (power_of(upper) + power_of(lower)), 2 * copies * weight};
  }
};

/// Of each line's bins from -reach to reach.
struct TakeModuli {
  float* moduli;
  const Complex<float>* lines;
  int length;
  int reach;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    moduli[at.index] =
        magnitude(lines[std::int64_t{at.item} * length + at.x - reach + (at.x < reach ? length : 0)]);
  }
};

/// The sums of the fields times a window, and of that window.
template <class Real>
struct SumInWindow {
  using State = Totals<3>;
  const Complex<Real>* fields;
  const Real* window;

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    const Complex<Real> term = scaled(fields[at.index], window[at.in_item]);
    state.merge(State{{term.re, term.im, window[at.in_item]}});
  }
};

template <class Real>
struct FadeToLevel {
  Complex<Real>* fields;
  const Real* window;
  const Complex<Real>* levels;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    fields[at.index] = levels[at.item] + scaled(fields[at.index] - levels[at.item], window[at.in_item]);
  }
};

/// With e = conj(u) grad u: its sums down and across, and those of e^2 and |e|^2 over both.
template <class Real>
struct SumAlignment {
  using State = Totals<7>;
  Planes<Real> fields;  ///< From the region's corner.

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    const Complex<Real>* own = &fields(at);
    const auto change = [&](Complex<Real> next) {
      return Complex<Real>{(power_of(next) - power_of(*own)) / 2, engine::multiply<true>(next, *own).im};
    };
    const Complex<Real> down = change(own[fields.size.col]);
    const Complex<Real> across = change(own[1]);
    const Complex<Real> squares = multiply(down, down) + multiply(across, across);
    const Real power = power_of(down) + power_of(across);
    state.merge(State{{down.re, down.im, across.re, across.im, squares.re, squares.im, power}});
  }
};

}  // namespace wavefold::holography
