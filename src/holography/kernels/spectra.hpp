#pragma once

// Loops that look into a frame's spectrum: for its sideband, and for the tone that gives a depth.

#include "holography/kernels/waves.hpp"

namespace wavefold::holography {

/// In cycles per pixel.
WAVEFOLD_INLINE RowCol<double> frequency_of(Voxel at, Pair size) {
  return {engine::signed_index(at.y, size.row) * (1.0 / size.row),
          engine::signed_index(at.x, size.col) * (1.0 / size.col)};
}

/// Its square, the short way round.
WAVEFOLD_INLINE double periodic_distance(RowCol<double> offset) {
  return power_of(Complex<double>{offset.row - nearest(offset.row), offset.col - nearest(offset.col)});
}

/// The strongest bin of the half plane beyond a radius, or if that is negative, of the whole plane.
template <class Real>
struct StrongestBin {
  struct State {
    double power;
    std::int64_t index;

    WAVEFOLD_INLINE void merge(const State& other) {
      if (other.power > power || (other.power == power && other.index < index)) *this = other;
    }
  };
  Planes<Real> spectrum;
  double exclude;

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    const RowCol<double> f = frequency_of(at, spectrum.size);
    if (exclude < 0 ||
        ((f.row < 0 || (f.row == 0 && f.col < 0)) && periodic_distance(f) > exclude * exclude * (1 + 1e-12)))
      state.merge({power_of(narrowed<double>(spectrum(at))), at.index});
  }
};

/// Each item sums the power in a disc, and counts its bins.
template <class Real>
struct DiscPower {
  using State = Totals<2>;
  Planes<Real> spectrum;
  const RowCol<double>* centers;
  double radius;

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    if (periodic_distance(frequency_of(at, spectrum.size) - centers[at.item]) <= radius * radius)
      state.merge({power_of(narrowed<double>(spectrum.data[at.in_item])), 1});
  }
};

/// Where the bins of a block lie in a spectrum, with the bin `center` at its origin.
struct SidebandBlock {
  Pair size;
  Pair spectrum;  ///< Its size.
  Pair center;    ///< From 0 on.

  WAVEFOLD_INLINE Voxel operator()(Voxel at) const {
    const auto source = [](int index, int length, int middle, int whole) {
      const int bin = middle + engine::signed_index(index, length);
      return bin < 0 ? bin + whole : (bin < whole ? bin : bin - whole);
    };
    at.y = source(at.y, size.row, center.row, spectrum.row);
    at.x = source(at.x, size.col, center.col, spectrum.col);
    return at;
  }
};

/// The weights that keep the disc about the carrier, over the spectrum's size.
template <class Real>
struct TabulateSideband {
  Real* weights;
  SidebandBlock block;
  RowCol<double> carrier;
  double radius;
  double blur;  ///< The deviation of the Gaussian that softens the edge, if one does.
  bool keeps_mean;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const Voxel from = block(at);
    const double squared = periodic_distance(frequency_of(from, block.spectrum) - carrier);
    double weight = squared <= radius * radius * (1 + 1e-12) ? 1 : 0;
    if (blur > 0) weight = 0.5 * std::erfc((std::sqrt(squared) - radius) / (std::numbers::sqrt2 * blur));
    if (!keeps_mean && from.y == 0 && from.x == 0) weight = 0;
    weights[at.index] = static_cast<Real>(weight / block.spectrum.row / block.spectrum.col);
  }
};

/// Loads each spectrum's block times those weights. Bins without weight may be undefined.
template <class Real>
struct CutSideband {
  Planes<Real> spectra;
  SidebandBlock block;
  const Real* weights;

  [[nodiscard]] WAVEFOLD_INLINE Complex<Real> load(Voxel at) const {
    const Real weight = weights[at.in_item];
    const Complex<Real> bin = spectra(block(at));
    return {weight > 0 ? bin.re * weight : 0, weight > 0 ? bin.im * weight : 0};
  }
};

/// U(f) U(-f), whose phase does not depend on where a real object lies in its plane.
template <class Real>
WAVEFOLD_INLINE Complex<double> pair_product(Planes<Real> spectrum, int y, int x) {
  const Complex<Real> opposite = spectrum.row(
      0, engine::opposite_index(y, spectrum.size.row))[engine::opposite_index(x, spectrum.size.col)];
  return multiply(narrowed<double>(spectrum.row(0, y)[x]), narrowed<double>(opposite));
}

template <class Real>
struct LargestProduct {
  using State = FocusSums<double>;
  Planes<Real> spectrum;

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    if (at.index > 0) state.merge(State{0, 0, magnitude(pair_product(spectrum, at.y, at.x))});
  }
};

/// The loop's y and x are |ky| and |kx|.
struct Quadrant {
  Complex<double>* tones;
  RowCol<double> step;

  [[nodiscard]] WAVEFOLD_INLINE double squared(Voxel at) const {
    return power_of(Complex<double>{at.y * step.row, at.x * step.col});
  }
};

/// Sums the products' directions over the signs of f, with the weight exp(-decay f^2). It gives the weights'
/// sum.
template <class Real>
struct FoldTones {
  using State = Totals<1>;
  Quadrant quadrant;
  Planes<Real> spectrum;
  double decay;
  double floor;  ///< Products far below it have no direction.

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    const auto copies = [](int index, int length) { return index == 0 || 2 * index == length ? 1 : 2; };
    const auto tone = [&](int y) {
      const Complex<double> product = pair_product(spectrum, y, at.x);
      return scaled(product, 0.5 / (magnitude(product) + floor));
    };
    const double weight = at.index == 0 ? 0
                                        : copies(at.y, spectrum.size.row) * copies(at.x, spectrum.size.col) *
                                              std::exp(-decay * quadrant.squared(at));
    quadrant.tones[at.index] =
        scaled(tone(at.y) + tone(engine::opposite_index(at.y, spectrum.size.row)), weight);
    state.merge({weight});
  }
};

/// Along f^2, in bins of a width.
struct BinTones {
  static constexpr int kTerms = 2;
  Quadrant quadrant;
  double width;

  [[nodiscard]] WAVEFOLD_INLINE int bin(Voxel at) const {
    const double place = quadrant.squared(at) / width + 0.5;
    return place < 1e9 ? static_cast<int>(place) : 1'000'000'000;
  }
  [[nodiscard]] WAVEFOLD_INLINE engine::Terms<kTerms> terms(Voxel at) const {
    return {static_cast<float>(quadrant.tones[at.index].re), static_cast<float>(quadrant.tones[at.index].im)};
  }
};

/// The sum of the tones times exp(2 pi i rate f^2).
struct SumTones {
  using State = Totals<2>;
  Quadrant quadrant;
  double rate;

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    const Complex<double> term =
        multiply(quadrant.tones[at.index], turned<double>(rate * quadrant.squared(at)));
    state.merge(State{{term.re, term.im}});
  }
};

}  // namespace wavefold::holography
