#pragma once

#include "engine/step.hpp"

namespace wavefold::deconvolution {

/// damped = y / max(0.1, 1 - weight div(grad y / |grad y|)), by forward differences and a backward
/// divergence. Nothing flows across the seam where the padding after the image meets the padding before it.
struct TotalVariation {
  static constexpr engine::StepUse kUse = engine::StepUse::map_only;
  engine::VolumeRef start;
  engine::VolumeRef damped;
  float weight;
  float epsilon;  ///< Keeps |grad y| from zero.
  engine::Extent grid;
  engine::Extent last;  ///< The index just before the seam.
  engine::PerAxis<float> inverse_spacing;

  // Across the seam a row is its own neighbour, so that the difference is 0.
  WAVEFOLD_INLINE static int after(int index, int size, int seam) {
    if (index == seam) return index;
    return index + 1 < size ? index + 1 : 0;
  }
  WAVEFOLD_INLINE static int before(int index, int size, int seam) {
    const int other = (index > 0 ? index : size) - 1;
    return other == seam ? index : other;
  }

  /// grad y / |grad y| at some voxels, from the next ones along each axis and their x less the seam's.
  template <class Pack>
  [[nodiscard]] WAVEFOLD_INLINE engine::PerAxis<Pack> normal(Pack here, const engine::PerAxis<Pack>& next,
                                                             Pack from_seam) const {
    const Pack slope_x = if_less(0.0F, from_seam * from_seam, Pack(inverse_spacing.x), 0.0F);
    const engine::PerAxis<Pack> g{(next.z - here) * inverse_spacing.z, (next.y - here) * inverse_spacing.y,
                                  (next.x - here) * slope_x};
    const Pack scale = rsqrt(g.z * g.z + (g.y * g.y + (g.x * g.x + epsilon * epsilon)));
    return {g.z * scale, g.y * scale, g.x * scale};
  }
  template <class Site>
  [[nodiscard]] WAVEFOLD_INLINE auto normal_in_row(const Site& site, int z, int y, int next_z,
                                                   int next_y) const {
    return normal(
        site.load(start, z, y),
        {site.load(start, next_z, y), site.load(start, z, next_y), site.load_beside(start, z, y, 1, grid.x)},
        site.columns() - static_cast<float>(last.x));
  }

  /// The z of the normal in the plane before.
  template <class Site>
  [[nodiscard]] WAVEFOLD_INLINE auto enter(const Site& site) const {
    return normal_in_row(site, before(site.z, grid.z, last.z), site.y, site.z, after(site.y, grid.y, last.y))
        .z;
  }
  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack walk(const Site& site, Pack behind) const {
    const int z = site.z;
    const int y = site.y;
    const int next_z = after(z, grid.z, last.z);
    const int next_y = after(y, grid.y, last.y);
    const auto left_in = [&](int at_z, int at_y) { return site.load_beside(start, at_z, at_y, -1, grid.x); };
    site.prefetch(start, z + 2 < grid.z ? z + 2 : 0, y);

    const Pack here = site.load(start);
    const auto own = normal_in_row(site, z, y, next_z, next_y);
    const auto above = normal_in_row(site, z, before(y, grid.y, last.y), next_z, y);
    const auto left = normal(left_in(z, y), {left_in(next_z, y), left_in(z, next_y), here},
                             site.columns() - static_cast<float>(last.x + 1 < grid.x ? last.x + 1 : 0));
    const Pack curvature = (own.z - behind) * inverse_spacing.z + (own.y - above.y) * inverse_spacing.y +
                           (own.x - site.at_left(own.x, left.x)) * inverse_spacing.x;
    site.store(damped, here / max(1.0F - weight * curvature, 0.1F));
    return own.z;
  }
  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack operator()(const Site& site, Pack value) const {
    walk(site, enter(site));
    return value;
  }
};

}  // namespace wavefold::deconvolution
