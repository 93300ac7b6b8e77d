#pragma once

// Loops over batches of complex planes (see "engine/loop.hpp"). A real image is the real part of one.

#include <cmath>
#include <concepts>
#include <numbers>

#include "engine/elements.hpp"
#include "engine/hooks.hpp"
#include "wavefold/holography.hpp"

namespace wavefold::holography {

using engine::Batch;
using engine::Complex;
using engine::Elements;
using engine::Totals;
using engine::Voxel;

template <class Real>
WAVEFOLD_INLINE Real power_of(Complex<Real> value) {
  return value.re * value.re + value.im * value.im;
}
template <class Real>
WAVEFOLD_INLINE Real magnitude(Complex<Real> value) {
  return std::sqrt(power_of(value));
}
/// Its squares neither overflow nor vanish in float32.
template <class Real>
WAVEFOLD_INLINE Real magnitude_in_any_range(Complex<Real> value) {
  const Real rough = std::abs(value.re) + std::abs(value.im);
  const Real unit = rough > 0x1p50F ? 0x1p90F : (rough < 0x1p-50F ? 0x1p-90F : 1);
  const Real per_unit = rough > 0x1p50F ? 0x1p-90F : (rough < 0x1p-50F ? 0x1p90F : 1);
  return unit * magnitude(scaled(value, per_unit));
}
template <class Real, class Other>
WAVEFOLD_INLINE Complex<Real> narrowed(Complex<Other> value) {
  return {static_cast<Real>(value.re), static_cast<Real>(value.im)};
}
template <class Real>
WAVEFOLD_INLINE bool is_missing(Complex<Real> value) {
  return std::isnan(value.re) || std::isnan(value.im);
}
/// 1 for 0.
template <class Real>
WAVEFOLD_INLINE Complex<Real> direction_of(Complex<Real> value) {
  const Real length = magnitude(value);
  return length > 0 ? scaled(value, 1 / length) : Complex<Real>{1, 0};
}

/// The nearest whole number, in a form that vectorises for every instruction set.
template <class Real>
WAVEFOLD_INLINE Real nearest(Real value) {
  constexpr Real kShift = sizeof(Real) == sizeof(float) ? 0x1.8p23 : 0x1.8p52;
  return value + kShift - kShift;
}

/// exp(2 pi i turns). Phases reach thousands of turns, so the whole ones are dropped in the type of `turns`.
/// The series are taken at a quarter of the rest, which is then doubled twice.
template <class Real, std::floating_point Turns>
WAVEFOLD_INLINE Complex<Real> turned(Turns turns) {
  constexpr int kTerms = sizeof(Real) == sizeof(float) ? 4 : 8;
  const auto angle = static_cast<Real>((turns - nearest(turns)) * (std::numbers::pi_v<Turns> / 2));
  const Real square = angle * angle;
  Complex<Real> value{1, 1};
  engine::unroll<kTerms>([&](auto i) {
    constexpr int kPower = 2 * (kTerms - decltype(i)::value);
    value = {1 - square * value.re * static_cast<Real>(1.0 / (kPower * (kPower - 1))),
             1 - square * value.im * static_cast<Real>(1.0 / (kPower * (kPower + 1)))};
  });
  value.im *= angle;
  for (int doubling = 0; doubling < 2; ++doubling)
    value = {1 - 2 * value.im * value.im, 2 * value.re * value.im};
  return value;
}

/// The planes of a batch, which may be larger than those that a loop visits.
template <class Real>
struct Planes {
  Complex<Real>* data;
  Pair size;

  WAVEFOLD_INLINE Complex<Real>* row(int item, int y) const {
    return data + (std::int64_t{item} * size.row + y) * size.col;
  }
  WAVEFOLD_INLINE Complex<Real>& operator()(Voxel at) const { return row(at.item, at.y)[at.x]; }
};

/// Each frame is an item.
template <class Real>
struct Load {
  Complex<Real>* fields;
  Elements frames;

  WAVEFOLD_INLINE void operator()(Voxel at) const { fields[at.index] = narrowed<Real>(frames.complex(at)); }
};

/// The sum of a stack's frames, each times its weight.
template <class Real>
struct Combine {
  Complex<Real>* field;
  Elements frames;
  const Complex<double>* weights;
  int count;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    Complex<double> sum{};
    for (at.item = 0; at.item < count; ++at.item) sum = sum + multiply(frames.complex(at), weights[at.item]);
    field[at.index] = narrowed<Real>(sum);
  }
};

/// Of the pixels that are not NaN.
struct Summary {
  double count;
  double re;
  double im;
  double amplitude;  ///< A sum, like those two. It is not finite if a pixel is not.
  double least;      ///< Of the real parts, like `most`.
  double most;
  double missing;
  double squares;  ///< Of the real parts.

  WAVEFOLD_INLINE void merge(const Summary& other) {
    missing += other.missing;
    if (other.count == 0) return;
    least = count == 0 || other.least < least ? other.least : least;
    most = count == 0 || other.most > most ? other.most : most;
    count += other.count;
    re += other.re;
    im += other.im;
    amplitude += other.amplitude;
    squares += other.squares;
  }
};

template <class Real>
struct Summarize {
  using State = Summary;
  Planes<Real> fields;

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    const auto value = narrowed<double>(fields(at));
    const double modulus = value.im == 0 ? std::abs(value.re) : magnitude(value);
    state.merge(is_missing(value)
                    ? Summary{0, 0, 0, 0, 0, 0, 1, 0}
                    : Summary{1, value.re, value.im, modulus, value.re, value.re, 0, value.re * value.re});
  }
};

/// The sum of the real parts, and that of their squares.
template <class Real>
struct SumRealParts {
  using State = Totals<2>;
  Planes<Real> planes;

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    const double value = planes(at).re;
    state.merge({value, value * value});
  }
};

/// Writes a form of the fields as a contiguous result. The real part is given as (it - level) / unit.
template <class Real>
struct Emit {
  void* result;
  Planes<Real> fields;
  Form form;
  Real level;
  Real unit;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const Complex<Real> value = fields(at);
    Real& real = static_cast<Real*>(result)[at.index];
    switch (form) {
      case Form::complex: static_cast<Complex<Real>*>(result)[at.index] = value; break;
      case Form::amplitude: real = magnitude_in_any_range(value); break;
      case Form::intensity: real = power_of(value); break;
      case Form::phase: real = std::atan2(value.im, value.re); break;
      case Form::real: real = (value.re - level) / unit; break;
    }
  }
};

/// Times a factor for the row and one for the column: windows, tilts and chirps.
template <class Real>
struct Modulate {
  Complex<Real>* fields;
  const Complex<Real>* rows;
  const Complex<Real>* columns;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    fields[at.index] = multiply(fields[at.index], multiply(rows[at.y], columns[at.x]));
  }
};

template <class Real>
struct Fill {
  Complex<Real>* fields;
  Complex<Real> value;

  WAVEFOLD_INLINE void operator()(Voxel at) const { fields[at.index] = value; }
};

template <class Real>
struct Scale {
  Complex<Real>* fields;
  const Real* factors;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    fields[at.index] = scaled(fields[at.index], factors[at.item]);
  }
};

/// Every `step`-th pixel, or its intensity.
template <class Real>
struct Subsample {
  Complex<Real>* samples;
  Planes<Real> fields;
  int step;
  bool squares;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const Complex<Real> value = fields.row(at.item, at.y * step)[at.x * step];
    samples[at.index] = squares ? Complex<Real>{power_of(value), 0} : value;
  }
};

/// The loop's x runs over the places.
template <class Real>
struct Gather {
  Complex<Real>* samples;
  Planes<Real> fields;
  const Pair* places;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    samples[at.index] = fields.row(at.item, places[at.x].row)[places[at.x].col];
  }
};

template <class Real>
struct Shift {
  Complex<Real>* fields;
  const Complex<Real>* levels;

  WAVEFOLD_INLINE void operator()(Voxel at) const { fields[at.index] = fields[at.index] - levels[at.item]; }
};

/// The amplitude of an intensity times `scale`.
template <class Real>
struct Root {
  Complex<Real>* fields;
  Real scale;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const Real intensity = fields[at.index].re * scale;
    fields[at.index] = {intensity > 0 ? std::sqrt(intensity) : 0, 0};
  }
};

}  // namespace wavefold::holography
