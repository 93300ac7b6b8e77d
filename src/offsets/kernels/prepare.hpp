#pragma once

// Programs that turn a part of an image, of any type, into the planes that windows are cut from. Each team
// does a row. In those planes NaN marks a hole (no data, or masked), and infinity any other unusable sample.

#include <algorithm>

#include "core/elements.hpp"
#include "engine/team.hpp"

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

  WAVEFOLD_INLINE Complex<float> operator()(int y, int x) const {
    Complex<float> value{};
    with_real_type(dtype, [&]<class T>(std::type_identity<T>) {
      const T* first = static_cast<const T*>(data) + y * row_stride + x * column_stride;
      value = {static_cast<float>(first[0]), is_complex(dtype) ? static_cast<float>(first[1]) : 0};
    });
    return value;
  }
};

/// The part of an image that a batch of windows needs.
struct Patch {
  Pair origin;
  Pair size;
  Plane detected;      ///< Real samples, or the magnitudes of complex ones.
  ComplexPlane parts;  ///< Null unless complex samples are matched as such.
  bool may_be_negative;

  WAVEFOLD_INLINE bool is_complex() const { return parts.re.data != nullptr; }

  WAVEFOLD_INLINE Plane detected_from(Pair corner) const { return detected.from(corner - origin); }
};

struct Convert {
  Samples samples;
  Samples mask;
  bool has_nodata;
  float nodata;
  Patch patch;

  template <class Team>
  WAVEFOLD_INLINE void run(const Team& team, int y) const {
    team.each_index(patch.size.col, [&](int x) {
      const Complex<float> value = samples(y, x);
      const bool is_nodata =
          is_nan(nodata) ? is_nan(value.re) || is_nan(value.im) : value.re == nodata && value.im == 0;
      const float shown = mask.data == nullptr ? 1 : mask(y, x).re;
      const bool is_hole = (has_nodata && is_nodata) || shown == 0 || is_nan(shown);
      const float detected =
          is_complex(samples.dtype) ? sqrt(value.re * value.re + value.im * value.im) : value.re;
      patch.detected(y, x) = is_hole ? NAN : if_finite(detected, detected, INFINITY);
      if (patch.is_complex())
        patch.parts.set(y, x, is_hole || !is_finite(detected) ? Complex<float>{} : value);
    });
  }
};

/// Of the usable samples in a box. Deviations are summed about the mean, so a high level costs no precision.
struct Moments {
  float count = 0;
  float mean = 0;
  float squares = 0;

  /// Of the union of `part(first)` to `part(last)`.
  template <class Part>
  WAVEFOLD_INLINE static Moments pool(int first, int last, const Part& part) {
    Moments all;
    for (int i = first; i <= last; ++i) {
      all.count += part(i).count;
      all.mean += part(i).count * part(i).mean;
    }
    all.mean /= max(all.count, 1.0F);
    for (int i = first; i <= last; ++i) {
      const Moments one = part(i);
      all.squares += one.squares + one.count * (one.mean - all.mean) * (one.mean - all.mean);
    }
    return all;
  }
};

/// The first half of a prefilter: moments along rows. Boxes are cut off at the patch's edges.
struct PoolRows {
  Patch patch;
  int reach;
  Moments* pooled;

  template <class Team>
  WAVEFOLD_INLINE void run(const Team& team, int y) const {
    const int width = patch.size.col;
    team.each_index(width, [&](int x) {
      pooled[y * width + x] =
          Moments::pool(std::max(x - reach, 0), std::min(x + reach, width - 1), [&](int i) {
            const float value = patch.detected(y, i);
            return is_finite(value) ? Moments{.count = 1, .mean = value} : Moments{};
          });
    });
  }
};

struct RemoveLocalMean {
  PoolRows rows;
  bool normalize;  ///< By the local standard deviation.

  template <class Team>
  WAVEFOLD_INLINE void run(const Team& team, int y) const {
    constexpr float kRounding = 2e-6F;  // a box that varies less than this, relative to its mean, is flat
    const Pair size = rows.patch.size;
    team.each_index(size.col, [&](int x) {
      float& value = rows.patch.detected(y, x);
      if (!is_finite(value)) return;
      const Moments box = Moments::pool(std::max(y - rows.reach, 0), std::min(y + rows.reach, size.row - 1),
                                        [&](int i) { return rows.pooled[i * size.col + x]; });
      const float deviation = sqrt(box.squares / box.count);
      value = deviation > kRounding * fabsf(box.mean) ? (value - box.mean) / (normalize ? deviation : 1) : 0;
    });
  }
};

}  // namespace wavefold::offsets
