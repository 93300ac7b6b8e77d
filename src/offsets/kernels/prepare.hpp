#pragma once

// The program that turns a part of an image, of any type, into the planes that windows are cut from. Each
// team does a row. In those planes NaN marks a hole (no data, or masked), and infinity any other unusable
// sample.

#include <algorithm>

#include "core/elements.hpp"
#include "engine/team.hpp"
#include "wavefold/offsets.hpp"

namespace wavefold::offsets {

using namespace engine::scalar;
using engine::Complex;
using engine::ComplexPlane;
using engine::Plane;

/// Samples in the device's memory. Strides count real parts.
struct Samples {
  const void* data = nullptr;
  DType dtype = DType::float32;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 0;
  std::int64_t layer_bytes = 0;  ///< From one layer of a stack to the next.

  WAVEFOLD_INLINE Samples layer(int index) const {
    Samples one = *this;
    one.data = static_cast<const std::byte*>(data) + index * layer_bytes;
    return one;
  }

  /// T is the type of the real parts.
  template <class T>
  WAVEFOLD_INLINE Complex<float> as(int y, int x) const {
    const T* first = static_cast<const T*>(data) + y * row_stride + x * column_stride;
    return {static_cast<float>(first[0]), is_complex(dtype) ? static_cast<float>(first[1]) : 0};
  }
  WAVEFOLD_INLINE Complex<float> operator()(int y, int x) const {
    Complex<float> value{};
    with_real_type(dtype, [&]<class T>(std::type_identity<T>) { value = as<T>(y, x); });
    return value;
  }
};

/// The part of an image that a batch of windows needs. The layers of a stack lie below one another.
struct Patch {
  Pair origin;
  Pair size;
  int layers = 1;
  int gutter = 0;      ///< So many holes lie before and after each row of the real planes.
  Plane detected;      ///< What is searched: real samples or magnitudes, after the prefilter.
  Plane fine;          ///< The same, as filtered for refining.
  ComplexPlane parts;  ///< Null unless complex samples are matched as such.
  bool may_be_negative = true;

  WAVEFOLD_INLINE bool is_complex() const { return parts.re.data != nullptr; }

  WAVEFOLD_INLINE Plane detected_from(Pair corner) const { return detected.from(corner - origin); }

  WAVEFOLD_INLINE Patch layer(int index) const {
    Patch one = *this;
    one.detected = detected.from({index * size.row, 0});
    one.fine = fine.from({index * size.row, 0});
    if (is_complex()) one.parts = parts.from({index * size.row, 0});
    return one;
  }

  /// Stores a sample. Unless `detected` is finite, its parts are 0.
  WAVEFOLD_INLINE void set(int y, int x, float level, Complex<float> value) const {
    detected(y, x) = level;
    if (fine.data != detected.data) fine(y, x) = level;
    if (is_complex()) parts.set(y, x, is_finite(level) ? value : Complex<float>{});
  }

  template <class Team>
  WAVEFOLD_INLINE void fill_gutters(const Team& team, int y) const {
    team.each_index(gutter, [&](int i) {
      detected(y, size.col + i) = fine(y, size.col + i) = NAN;
      if (y == 0) detected(0, -1 - i) = fine(0, -1 - i) = NAN;
    });
  }
};

/// The values that stand for no data. Complex ones have them as the real part, and as the imaginary one or 0.
struct FillValues {
  /// The declared one, up to three that form patches, and a stray one. NaN equals nothing.
  float values[5] = {NAN, NAN, NAN, NAN, NAN};
  bool takes_nan = false;
  bool takes_infinity = false;

  WAVEFOLD_INLINE static float key_of(Complex<float> sample) {
    const float if_equal = sample.im == sample.re ? sample.re : NAN;
    return sample.im == 0 ? sample.re : if_equal;
  }

  WAVEFOLD_INLINE bool holds(Complex<float> sample) const {
    const float key = key_of(sample);
    if (is_nan(key)) return takes_nan && (is_nan(sample.re) || is_nan(sample.im));  // as most complex ones do
    return key == values[0] || key == values[1] || key == values[2] || key == values[3] || key == values[4];
  }
};

struct Convert {
  Samples samples;
  Samples mask;
  FillValues fill;
  float scale;  ///< A power of two that keeps squares within float32's range.
  float level;  ///< It is subtracted from the detected samples, after that.
  Patch patch;

  template <class Team>
  WAVEFOLD_INLINE void run(const Team& team, int y) const {
    with_real_type(samples.dtype, [&]<class T>(std::type_identity<T>) { convert_row<T>(team, y); });
    if (patch.gutter > 0) patch.fill_gutters(team, y);
  }

 private:
  template <class T, class Team>
  WAVEFOLD_INLINE void convert_row(const Team& team, int y) const {
    const Samples own = samples.layer(y / patch.size.row);
    const Samples shown = mask.layer(y / patch.size.row);
    const int row = y % patch.size.row;
    team.each_index(patch.size.col, [&](int x) {
      const Complex<float> given = own.as<T>(row, x);
      const Complex<float> value = scaled(given, scale);
      const float visible = mask.data == nullptr ? 1 : shown(row, x).re;
      const float detected =
          is_complex(samples.dtype) ? sqrt(value.re * value.re + value.im * value.im) : value.re;
      const bool is_hole = fill.holds(given) || visible == 0 || is_nan(visible) ||
                           (fill.takes_infinity && !is_finite(detected));
      patch.set(y, x, is_hole ? NAN : if_finite(detected, detected - level, INFINITY), value);
    });
  }
};

/// What a program that matches windows works on, in the device's memory.
struct Batch {
  Patch reference;
  Patch secondary;
  Match* matches = nullptr;
};

}  // namespace wavefold::offsets
