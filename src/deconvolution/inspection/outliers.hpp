#pragma once

// Hot pixels and cosmic rays: voxels far above the noise, whose neighbours lack the light that the PSF
// spreads.

#include <array>
#include <cmath>

#include "deconvolution/kernel.hpp"

namespace wavefold::deconvolution {

/// The 5 by 5 voxels about one in its plane, in C order. NaN is one that holds no data.
struct Patch {
  std::array<float, 25> values;

  [[nodiscard]] float center() const { return values[12]; }
  /// The median of the ring at a distance of 1 or 2; NaN if the ring holds no data.
  [[nodiscard]] float ring(int distance) const;
  /// The median of the 8 voxels around one of the centre's neighbours.
  [[nodiscard]] float ring_of_neighbour(int place) const;
};

struct OutlierRule {
  /// Below this, a real point fills one voxel, and cannot be told from a hot one.
  static constexpr float kLeastSpread = 0.15F;

  float spread = 0;               ///< The PSF's (i - o) / (peak - o), for the rings i and o about its peak.
  float least_excess = INFINITY;  ///< Of an outlier over its inner ring.

  static float spread_of(const Kernel& psf);
  /// The inner ring counts as at least `least_ring`.
  [[nodiscard]] bool flags(const Patch& patch, float least_ring) const;
};

}  // namespace wavefold::deconvolution
