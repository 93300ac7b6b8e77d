#pragma once

// Loops that sample a volume trilinearly under an affine map.

#include <cmath>
#include <numbers>

#include "deconvolution/kernels/multiview_steps.hpp"
#include "engine/elements.hpp"

namespace wavefold::deconvolution {

using engine::Extent;
using engine::PerAxis;
using engine::Voxel;

/// A coordinate in fixed point, where float32 has too few digits and most GPUs are slow in float64.
using Fixed = std::int64_t;
inline constexpr int kFractionBits = 36;
inline constexpr Fixed kFixedOne = Fixed{1} << kFractionBits;
using FixedPoint = PerAxis<Fixed>;

WAVEFOLD_INLINE float float_of(Fixed value) { return static_cast<float>(value) / kFixedOne; }

/// A source as the voxels of a loop see it.
struct MappedSource {
  engine::Elements elements;
  FixedPoint last;            ///< The source's last voxel.
  FixedPoint origin;          ///< Where the loop's first voxel lies in the source.
  PerAxis<FixedPoint> steps;  ///< How far that moves with a step of the loop along each axis.

  [[nodiscard]] WAVEFOLD_INLINE FixedPoint position(Voxel at) const {
    return {origin.z + at.z * steps.z.z + at.y * steps.y.z + at.x * steps.x.z,
            origin.y + at.z * steps.z.y + at.y * steps.y.y + at.x * steps.x.y,
            origin.x + at.z * steps.z.x + at.y * steps.y.x + at.x * steps.x.x};
  }

  /// Whether the point lies among the voxel centres, but for rounding.
  [[nodiscard]] WAVEFOLD_INLINE bool holds(FixedPoint point) const {
    const auto within = [](Fixed at, Fixed end) {
      constexpr Fixed kRounding = kFixedOne / 1000000;
      return at > -kRounding && at < end + kRounding;
    };
    return within(point.z, last.z) && within(point.y, last.y) && within(point.x, last.x);
  }

  /// At a point that it holds.
  [[nodiscard]] WAVEFOLD_INLINE float sample(FixedPoint point) const {
    const Between z = between(point.z, last.z, elements.strides.z);
    const Between y = between(point.y, last.y, elements.strides.y);
    const Between x = between(point.x, last.x, elements.strides.x);
    float value = 0;
    with_real_type(elements.dtype, [&]<class T>(std::type_identity<T>) {
      const auto along_x = [&](const T* row) {
        return x.mix(static_cast<float>(row[x.low]), static_cast<float>(row[x.high]));
      };
      const auto along_y = [&](const T* plane) {
        return y.mix(along_x(plane + y.low), along_x(plane + y.high));
      };
      const auto* data = static_cast<const T*>(elements.data);
      value = z.mix(along_y(data + z.low), along_y(data + z.high));
    });
    return value;
  }

 private:
  /// The offsets of the two voxels around a coordinate, and the share of the second.
  struct Between {
    std::int64_t low;
    std::int64_t high;
    float fraction;

    [[nodiscard]] WAVEFOLD_INLINE float mix(float first, float second) const {
      return first + fraction * (second - first);
    }
  };

  WAVEFOLD_INLINE static Between between(Fixed at, Fixed end, std::int64_t stride) {
    const Fixed inside = at > 0 ? at : 0;
    const std::int64_t low = (inside >> kFractionBits) * stride;
    return {low, inside < end ? low + stride : low, float_of(inside & (kFixedOne - 1))};
  }
};

/// Adds the samples to the target, or else writes them with `fill` outside the source.
struct Resample {
  static constexpr int kWeight = 8;
  MappedSource source;
  float* target;
  float fill = 0;
  bool adds = false;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const FixedPoint point = source.position(at);
    target[at.index] = (adds ? target[at.index] : 0) + (source.holds(point) ? source.sample(point) : fill);
  }
};

/// A raw view on the common grid, and its weights. Per axis the weight is sin^2(pi t / 2), where
/// t = (distance from the nearer face - border) / range, within 0 to 1.
struct RegisterView {
  static constexpr int kWeight = 8;
  MappedSource source;
  float* voxels;
  float* weights;
  PerAxis<float> scale;  ///< The size of the view's voxels on the common grid.
  float border;
  float range;

  [[nodiscard]] WAVEFOLD_INLINE float weight(Fixed at, Fixed last, float size) const {
    const Fixed nearer = at < last - at ? at : last - at;
    const float inside = size * float_of(nearer > 0 ? nearer : 0) - border;  // `fmaxf` is a call on the CPU
    if (inside >= range) return 1;
    const float sine = inside > 0 ? sinf(std::numbers::pi_v<float> / 2 * inside / range) : 0;
    return sine * sine;
  }

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const FixedPoint point = source.position(at);
    if (!source.holds(point)) {
      voxels[at.index] = weights[at.index] = 0;
      return;
    }
    const float sample = source.sample(point);
    voxels[at.index] = sample == 0 ? multiview::kNoLight : sample;
    weights[at.index] = weight(point.z, source.last.z, scale.z) * weight(point.y, source.last.y, scale.y) *
                        weight(point.x, source.last.x, scale.x);
  }
};

/// Counts the voxels that are not finite as float32.
struct CountNonFinite {
  struct State {
    std::int64_t count;

    WAVEFOLD_INLINE void merge(const State& other) { count += other.count; }
  };
  engine::Elements source;

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    state.count += fabsf(static_cast<float>(source(at))) < INFINITY ? 0 : 1;
  }
};

}  // namespace wavefold::deconvolution
