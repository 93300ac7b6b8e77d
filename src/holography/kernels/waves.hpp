#pragma once

// Loops that propagate fields and score their focus.

#include "holography/kernels/fields.hpp"

namespace wavefold::holography {

WAVEFOLD_INLINE int absolute_index(int index, int length) {
  return index < length - index ? index : length - index;
}

/// One propagation, as that of a collimated beam.
struct PropagationStep {
  double z;
  double wavelength;              ///< In the medium.
  RowCol<double> frequency_step;  ///< 1 / the padded extent.

  friend bool operator==(const PropagationStep&, const PropagationStep&) = default;
};

struct Transfer {
  Pair size;
  bool is_fresnel;
  bool is_limited;
  double scale = 1 / (1.0 * size.row * size.col);

  /// exp(-2 pi i wavelength z q / (1 + c)) over the size, with q = f^2 and c = sqrt(1 - wavelength^2 q). That
  /// form has no difference of large numbers. Fresnel's has c = 1.
  template <class Real>
  WAVEFOLD_INLINE Complex<Real> at(const PropagationStep& step, int y, int x) const {
    constexpr double kRounding = 1e-14;
    const double fy = absolute_index(y, size.row) * step.frequency_step.row;
    const double fx = absolute_index(x, size.col) * step.frequency_step.col;
    const double q = fy * fy + fx * fx;
    const double squared = 1 - step.wavelength * step.wavelength * q;
    const double cosine = is_fresnel ? 1 : std::sqrt(squared > kRounding ? squared : 0);
    const double turns = -step.wavelength * step.z * q * (is_fresnel ? 0.5 : 1 / (1 + cosine));
    // A wave that moves sideways by over half the extent would come in from the other side.
    const double reach = is_limited ? 2 * step.wavelength * std::abs(step.z) * (1 - kRounding) : 0;
    const double sideways = fy * step.frequency_step.row > fx * step.frequency_step.col
                                ? fy * step.frequency_step.row
                                : fx * step.frequency_step.col;
    return scaled(turned<Real>(turns), reach * sideways < cosine ? static_cast<Real>(scale) : 0);
  }
};

/// Each item is a step, and the loop's y and x are |ky| and |kx|.
template <class Real>
struct TabulateTransfer {
  Complex<Real>* factors;
  Transfer transfer;
  const PropagationStep* steps;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    factors[at.index] = transfer.at<Real>(steps[at.item], at.y, at.x);
  }
};

/// Loads a spectrum times a tabulated transfer function. Of both, an item has its own or the first.
template <class Real>
struct Refocus {
  Planes<Real> spectra;
  bool has_own_spectra;
  Planes<Real> factors;
  bool has_own_factors;

  [[nodiscard]] WAVEFOLD_INLINE Complex<Real> load(Voxel at) const {
    const Complex<Real>* row =
        factors.row(has_own_factors ? at.item : 0, absolute_index(at.y, spectra.size.row));
    return multiply(spectra.row(has_own_spectra ? at.item : 0, at.y)[at.x],
                    row[absolute_index(at.x, spectra.size.col)]);
  }
};

/// Fresnel's transfer function is a factor for the row times one for the column. Each item is a step, and the
/// loop's x runs over the rows and then the columns.
template <class Real>
struct SplitTransfer {
  Complex<Real>* factors;
  Transfer transfer;
  const PropagationStep* steps;
  double share;  ///< It multiplies their product.

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const int x = at.x - transfer.size.row;
    factors[at.index] = scaled(transfer.at<Real>(steps[at.item], x < 0 ? at.x : 0, x < 0 ? 0 : x),
                               static_cast<Real>(x < 0 ? 1 : share / transfer.scale));
  }
};

/// As `Refocus`, with those factors.
template <class Real>
struct RefocusSeparably {
  Planes<Real> spectra;
  bool has_own_spectra;
  const Complex<Real>* factors;

  [[nodiscard]] WAVEFOLD_INLINE Complex<Real> load(Voxel at) const {
    const Complex<Real>* split = factors + at.item * (spectra.size.row + spectra.size.col);
    return multiply(spectra.row(has_own_spectra ? at.item : 0, at.y)[at.x],
                    multiply(split[at.y], (split + spectra.size.row)[at.x]));
  }
};

/// Where only real parts are wanted, one transform serves two steps: each item becomes the spectrum of
/// Re u(first) + i Re u(second). That of Re u is (U(k) + conj U(-k)) / 2. The loop's y is |ky|.
template <class Real>
struct RefocusRealParts {
  Planes<Real> results;
  Planes<Real> spectrum;
  const Complex<Real>* factors;  ///< From `SplitTransfer`, with that half as its share.

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const int rows = spectrum.size.row;
    const int columns = spectrum.size.col;
    const int y = engine::opposite_index(at.y, rows);
    const int x = engine::opposite_index(at.x, columns);
    const Complex<Real> own = spectrum.row(0, at.y)[at.x];
    const Complex<Real> opposite = spectrum.row(0, y)[x];
    const auto real_part = [&](const Complex<Real>* split) {
      const Complex<Real> factor = multiply(split[at.y], split[rows + at.x]);
      return multiply(own, factor) + conj(multiply(opposite, factor));
    };
    const Complex<Real> first = real_part(factors + 2 * at.item * (rows + columns));
    const Complex<Real> second = real_part(factors + (2 * at.item + 1) * (rows + columns));
    results.row(at.item, at.y)[at.x] = {first.re - second.im, first.im + second.re};
    if (y != at.y) results.row(at.item, y)[x] = {first.re + second.im, second.re - first.im};
  }
};

/// The sum of the outermost pixels. The loop's x runs round the rim.
template <class Real>
struct RimSum {
  using State = Totals<2>;
  Planes<Real> fields;

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    const auto [rows, columns] = fields.size;
    const int down = at.x - 2 * columns;
    const Complex<Real> value = down < 0 ? fields.row(at.item, at.x % 2 * (rows - 1))[at.x / 2]
                                         : fields.row(at.item, 1 + down / 2)[down % 2 * (columns - 1)];
    state.merge(State{{value.re, value.im}});
  }
};

/// Loads fields with more beyond them: each item's `fill`, or else, on doubled axes, the nearer edge.
template <class Real>
struct Pad {
  Planes<Real> fields;
  const Complex<Real>* fill;

  [[nodiscard]] WAVEFOLD_INLINE Complex<Real> load(Voxel at) const {
    const auto source = [](int index, int length) {
      return index < length ? index : (index < 2 * length - length / 2 ? length - 1 : 0);
    };
    const bool is_filled = fill != nullptr && (at.y >= fields.size.row || at.x >= fields.size.col);
    return *(is_filled ? fill + at.item
                       : fields.row(at.item, source(at.y, fields.size.row)) + source(at.x, fields.size.col));
  }
};

template <class Real>
struct FocusSums {
  Real sum;
  Real squares;
  Real most;

  template <class Other>
  WAVEFOLD_INLINE void merge(const FocusSums<Other>& other) {
    *this = {sum + other.sum, squares + other.squares, other.most > most ? other.most : most};
  }
};

/// Of the amplitude, or of the magnitude of its forward differences.
template <class Real>
struct MeasureAmplitude {
  using State = FocusSums<double>;
  Planes<Real> fields;  ///< From the region's corner on.
  bool takes_differences;

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    const Complex<Real>* own = &fields(at);
    Real value = magnitude(*own);
    if (takes_differences)
      value = magnitude(Complex<Real>{magnitude(own[fields.size.col]) - value, magnitude(own[1]) - value});
    state.merge(State{value, double{value} * value, value});
  }
};

/// Of the magnitude of a field's forward differences.
template <class Real>
struct MeasureSlope {
  using Value = Complex<Real>;
  using Part = FocusSums<Real>;
  using State = FocusSums<double>;
  static constexpr int kReach = 1;

  WAVEFOLD_INLINE static void add(Part& part, Value own, Value down, Value across) {
    const Real squared = power_of(down - own) + power_of(across - own);
    part.sum += engine::quick_sqrt(squared);
    part.squares += squared;
  }
};

/// For the real and the imaginary part: the squared difference across two rows if it reaches the threshold,
/// or else that across two columns.
template <class Real>
struct Brenner {
  using Value = Complex<Real>;
  using Part = Value;
  struct State {
    Complex<double> sums;

    template <class Other>
    WAVEFOLD_INLINE void merge(const Complex<Other>& part) {
      sums = sums + narrowed<double>(part);
    }
    WAVEFOLD_INLINE void merge(const State& other) { merge(other.sums); }
  };
  static constexpr int kReach = 2;
  Real threshold;

  WAVEFOLD_INLINE void add(Part& part, Value own, Value down, Value across) const {
    const auto term = [&](Real first, Real second) -> Real {
      const Real taken = std::abs(first) >= threshold ? first : second;
      return std::abs(taken) >= threshold ? taken * taken : 0;
    };
    part =
        part + Value{term(down.re - own.re, across.re - own.re), term(down.im - own.im, across.im - own.im)};
  }
};

/// In the object's plane nothing gains light, and nothing lies outside the support.
template <class Real>
struct ForbidGain {
  Complex<Real>* fields;
  Elements support;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    if (power_of(fields[at.index]) > 1 || (support.data != nullptr && !(support(at) > 0.5)))
      fields[at.index] = {1, 0};
  }
};

/// In the fields' corners.
template <class Real>
struct RestoreAmplitude {
  Planes<Real> fields;
  const Complex<Real>* amplitudes;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    fields(at) = scaled(direction_of(fields(at)), amplitudes[at.index].re);
  }
};

/// Carries a field on by a share of its last change.
template <class Real>
struct Extrapolate {
  Complex<Real>* field;
  Complex<Real>* before;
  Real share;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const Complex<Real> own = field[at.index];
    field[at.index] = own + scaled(own - before[at.index], share);
    before[at.index] = own;
  }
};

/// The running maximum of -Re over `count` planes.
template <class Real>
struct KeepDarkest {
  float* darkest;
  Planes<Real> fields;
  int count;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    float most = darkest[at.index];
    for (int item = 0; item < count; ++item) {
      const auto own = static_cast<float>(-fields.row(item, at.y)[at.x].re);
      most = own > most ? own : most;
    }
    darkest[at.index] = most;
  }
};

}  // namespace wavefold::holography
