#pragma once

// Loops that make a soft mask from a map.

#include "compare/kernels/spectra.hpp"

namespace wavefold::compare {

/// 1 up to a distance of 0, and 0 from `width` on.
template <class Real>
WAVEFOLD_INLINE Real cosine_edge(Real distance, Real width) {
  if (distance <= 0) return 1;
  return distance < width ? (1 + std::cos(std::numbers::pi_v<Real> * distance / width)) / 2 : 0;
}

/// Multiplies by `scale` and a cosine edge from `cutoff` cycles per voxel on.
struct LowPass {
  Bin* spectrum;
  Extent size;
  float cutoff;
  float width;
  float scale;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const auto squared = [](int index, int length) {
      const float frequency =
          static_cast<float>(engine::signed_index(index, length)) / static_cast<float>(length);
      return frequency * frequency;
    };
    const float frequency = sqrtf(squared(at.z, size.z) + squared(at.y, size.y) + squared(at.x, size.x));
    spectrum[at.index] = scaled(spectrum[at.index], scale * cosine_edge(frequency - cutoff, width));
  }
};

/// Takes voxels from all over a volume.
struct DrawSample {
  float* sample;
  const float* volume;
  std::int64_t voxels;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    constexpr std::int64_t kPrime = 2654435761;
    sample[at.index] = volume[at.index * kPrime % voxels];
  }
};

/// 0 where sign x value reaches a level, and infinity elsewhere.
struct MarkSeeds {
  float* volume;
  float sign;
  float level;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    volume[at.index] = sign * volume[at.index] >= level ? 0 : INFINITY;
  }
};

/// min over |k| <= reach of source[i + k] + k^2, along one axis. All three axes in turn make seeds into
/// squared distances, which are exact up to the reach.
struct NearestAlong {
  static constexpr int kWeight = 4;
  float* target;
  const float* source;
  Extent axis;  ///< A unit vector.
  std::int64_t stride;
  int length;
  int reach;

  template <class Pack>
  WAVEFOLD_INLINE void run(Voxel at) const {
    constexpr int kWidth = engine::kWidthOf<Pack>;
    const int before = at.z * axis.z + at.y * axis.y + at.x * axis.x;
    const int after = length - 1 - before - (kWidth - 1) * axis.x;
    engine::store_pack(target + at.index,
                       least<Pack>(engine::load_pack<Pack>(source + at.index), at.index, -before, after));
    const bool is_near_end = kWidth > 1 && axis.x != 0 && (before < reach || after < reach);
    // Near the ends of a row, each lane sees a few voxels that the whole pack does not.
    for (int lane = 0; is_near_end && lane < kWidth; ++lane) {
      const std::int64_t index = at.index + lane;
      target[index] = least(target[index], index, -before - lane, -before - 1);
      target[index] = least(target[index], index, after + 1, after + kWidth - 1 - lane);
    }
  }
  WAVEFOLD_INLINE void operator()(Voxel at) const { run<float>(at); }

 private:
  template <class Pack>
  [[nodiscard]] WAVEFOLD_INLINE Pack least(Pack known, std::int64_t index, int first, int last) const {
    for (int k = first > -reach ? first : -reach; k <= last && k <= reach; ++k) {
      const auto away = static_cast<float>(k);
      const Pack other = engine::load_pack<Pack>(source + index + k * stride) + away * away;
      known = other < known ? other : known;
    }
    return known;
  }
};

/// Turns squared distances into a mask.
struct SoftenEdge {
  float* volume;
  double width;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    float& voxel = volume[at.index];
    if (voxel == 0 || voxel == INFINITY) {  // as all are but those of the edge
      voxel = voxel == 0 ? 1 : 0;
    } else {
      voxel = static_cast<float>(cosine_edge(std::sqrt(double{voxel}), width));
    }
  }
};

}  // namespace wavefold::compare
