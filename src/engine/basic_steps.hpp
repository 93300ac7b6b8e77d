#pragma once

// Steps that any field can list among its own.

#include "engine/step.hpp"

namespace wavefold::engine {

/// Says which voxel of a source each index of a periodic grid shows, along one axis.
struct AxisMap {
  enum class Outside : std::uint8_t { constant, mirror, periodic };

  int size;  ///< Of the source.
  int grid;
  int before;      ///< The grid's last `before` indices stand for the coordinates -before to -1.
  int origin = 0;  ///< The source's voxel at coordinate 0.
  Outside outside = Outside::constant;

  /// The source's index, or -1 for the constant.
  WAVEFOLD_INLINE int operator()(int index) const {
    const int at = (index >= grid - before ? index - grid : index) + origin;
    if (at >= 0 && at < size) return at;
    if (outside == Outside::constant) return -1;
    if (size == 1) return 0;
    const int period = outside == Outside::mirror ? 2 * size - 2 : size;  // a mirror does not repeat the edge
    int phase = at < 0 ? at + period : at;
    if (phase < 0 || phase >= period) phase = wrap(phase, period);  // seldom, and division is slow
    return phase < size ? phase : period - phase;
  }
};

/// Spreads a source over the grid, and keeps the result in `copy` if there is one.
struct Extend {
  static constexpr StepUse kUse = StepUse::fused;
  VolumeRef source;
  PerAxis<AxisMap> map;
  float constant = 0;
  VolumeRef copy{};

  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack operator()(const Site& site, Pack /*value*/) const {
    const int z = map.z(site.z);
    const int y = map.y(site.y);
    Pack value = constant;
    if (z >= 0 && y >= 0) {
      const bool unmoved = map.x.origin == 0 && site.x + Site::kWidth <= map.x.size;
      value = unmoved ? site.load(source, z, y) : site.gather(source, z, y, map.x, constant);
    }
    if (copy) site.store(copy, value);
    return value;
  }
};

struct Store {
  static constexpr StepUse kUse = StepUse::fused;
  VolumeRef target;

  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack operator()(const Site& site, Pack value) const {
    site.store(target, value);
    return value;
  }
};

struct Fill {
  static constexpr StepUse kUse = StepUse::map_only;
  VolumeRef target;
  float constant;

  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack operator()(const Site& site, Pack value) const {
    site.store(target, Pack(constant));
    return value;
  }
};

/// Sums the voxels' positive parts, and their magnitudes times `kShrink`. That sum is finite if all voxels
/// are.
struct Inspect {
  static constexpr StepUse kUse = StepUse::map_only;
  static constexpr int kPositiveSum = 0;
  static constexpr int kMagnitudeSum = 1;
  static constexpr float kShrink = 0x1p-24F;
  VolumeRef source;

  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack operator()(const Site& site, Pack value) const {
    const Pack voxels = site.load(source);
    site.add(kPositiveSum, max(voxels, 0.0F));
    site.add(kMagnitudeSum, voxels * if_less(voxels, 0.0F, Pack(-kShrink), +kShrink));
    return value;
  }
};

}  // namespace wavefold::engine
