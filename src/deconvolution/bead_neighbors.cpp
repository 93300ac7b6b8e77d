#include "deconvolution/bead_neighbors.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/text.hpp"
#include "deconvolution/kernel_filters.hpp"

namespace wavefold::deconvolution {
namespace {

using engine::Extent;
using engine::PerAxis;

class BeadField {
 public:
  BeadField(const Kernel& smooth, Extent peak) : light_(smooth), peak_(peak) {}

  /// 0 beyond the faces.
  [[nodiscard]] double at(Extent voxel) const {
    const auto is_inside =
        per_axis([](int index, int size) { return index >= 0 && index < size; }, voxel, light_.extent);
    return is_inside.z && is_inside.y && is_inside.x ? light_(voxel.z, voxel.y, voxel.x) : 0;
  }

  /// Another bead is a copy of the main one that stands clear of it in its focal plane. The lobes of an
  /// aberrated or skewed PSF can be much like it too, but those are faint, lie close by or in other planes,
  /// or come in pairs.
  [[nodiscard]] bool is_other_bead(Extent voxel) const {
    const double height = at(voxel);
    if (height < 0.2 * at(peak_) || !are_apart(voxel, peak_) || highest_near(voxel) > height) return false;
    const Extent opposite = per_axis([](int own, int center) { return 2 * center - own; }, voxel, peak_);
    const bool is_paired = highest_near(opposite) > height / 2;
    const double in_focal_plane = at({peak_.z, voxel.y, voxel.x}) / height;
    return in_focal_plane > (is_paired ? 0.75 : 0.25) && likeness(voxel) > (is_paired ? 0.97 : 0.95);
  }

  [[nodiscard]] bool are_apart(Extent a, Extent b) const { return across(a, b) > 4 * half_width_; }

  /// From the main bead, by a parabola along each axis.
  [[nodiscard]] PerAxis<double> offset_of(Extent voxel) const {
    return per_axis(std::minus{}, summit_at(voxel), summit_at(peak_));
  }

  static double across(Extent a, Extent b) { return std::hypot(a.y - b.y, a.x - b.x); }

 private:
  [[nodiscard]] double highest_near(Extent voxel) const {
    double highest = 0;
    for_each_index({3, 3, 3}, [&](int z, int y, int x) {
      highest = std::max(highest, at({voxel.z + z - 1, voxel.y + y - 1, voxel.x + x - 1}));
    });
    return highest;
  }

  /// The least distance along an axis at which the main bead falls to half.
  [[nodiscard]] double half_width_along(int Extent::* axis) const {
    const double half = at(peak_) / 2;
    const auto towards = [&](int step) {
      Extent outer = peak_;
      Extent inner = peak_;
      for (; at(outer) > half; outer.*axis += step) inner = outer;
      return std::abs(inner.*axis - peak_.*axis) + (at(inner) - half) / (at(inner) - at(outer));
    };
    return std::min(towards(1), towards(-1));
  }

  /// The correlation of the light about a summit with that about the main bead.
  [[nodiscard]] double likeness(Extent voxel) const {
    const auto size = [](double reach) { return 2 * std::max(1, static_cast<int>(std::lround(reach))) + 1; };
    const auto patch = [&](Extent center) {
      const int side = size(std::min(2 * half_width_, (across(voxel, peak_) - half_width_) / 2));
      const Extent extent{light_.extent.z > 1 ? size(3 * half_depth_) : 1, side, side};
      std::vector<double> taps = resampled(light_, summit_at(center), {1, 1, 1}, extent).taps;
      const double mean = std::reduce(taps.begin(), taps.end()) / static_cast<double>(taps.size());
      for (double& tap : taps) tap -= mean;
      return taps;
    };
    const auto dot = [](const auto& a, const auto& b) {
      return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
    };
    const auto own = patch(peak_);
    const auto other = patch(voxel);
    return dot(own, other) / std::sqrt(dot(own, own) * dot(other, other));
  }

  [[nodiscard]] PerAxis<double> summit_at(Extent voxel) const {
    const auto along = [&](int Extent::* axis) {
      Extent before = voxel;
      Extent after = voxel;
      --(before.*axis);
      ++(after.*axis);
      const double bend = 2 * at(voxel) - at(before) - at(after);
      return voxel.*axis + (bend > 0 ? std::clamp((at(after) - at(before)) / 2 / bend, -0.5, 0.5) : 0);
    };
    return {along(&Extent::z), along(&Extent::y), along(&Extent::x)};
  }

  const Kernel& light_;
  Extent peak_;
  double half_width_ = std::min(half_width_along(&Extent::y), half_width_along(&Extent::x));
  double half_depth_ = half_width_along(&Extent::z);
};

}  // namespace

std::optional<Kernel> share_among_beads(const Kernel& smooth, Extent peak) {
  constexpr std::size_t kMostNeighbors = 8;
  constexpr int kRounds = 8;
  const Extent extent = smooth.extent;
  if (std::min(extent.y, extent.x) == 1) return std::nullopt;
  const BeadField field(smooth, peak);
  std::vector<Extent> neighbors;
  for_each_index(extent, [&](int z, int y, int x) {
    const auto is_apart = [&](Extent known) {
      return field.are_apart({z, y, x}, known);
    };  // a flat top counts once
    if (!std::ranges::all_of(neighbors, is_apart) || !field.is_other_bead({z, y, x})) return;
    neighbors.push_back({z, y, x});
    require(neighbors.size() <= kMostNeighbors,
            "the measured PSF shows over {} beads whose light overlaps; crop it to one, or list their "
            "positions in `beads`",
            kMostNeighbors + 1);
  });
  if (neighbors.empty()) return std::nullopt;

  // The light is p + sum a p(r - d), so p's share is p over that. At first p is the light nearest to its
  // bead.
  const auto is_nearest = [&](Extent voxel) {
    return std::ranges::all_of(neighbors, [&](Extent other) {
      return BeadField::across(voxel, peak) < BeadField::across(voxel, other);
    });
  };
  Kernel own(extent);
  for_each_index(extent, [&](int z, int y, int x) {
    const Extent mirrored{z, 2 * peak.y - y, 2 * peak.x - x};
    const double symmetric = is_nearest(mirrored) ? std::min(smooth(z, y, x), field.at(mirrored)) : 0;
    own(z, y, x) = is_nearest({z, y, x}) ? smooth(z, y, x) : symmetric;
  });
  const double tiny = 1e-6 * field.at(peak);
  Kernel share(extent);
  for (int round = 0; round < kRounds; ++round) {
    Kernel all = own;
    for (const Extent neighbor : neighbors) {
      const auto center = per_axis([](int size, double offset) { return (size >> 1) - offset; }, extent,
                                   field.offset_of(neighbor));
      const double brightness = field.at(neighbor) / field.at(peak);
      std::ranges::transform(all.taps, resampled(own, center, {1, 1, 1}, extent).taps, all.taps.begin(),
                             [&](double sum, double tap) { return sum + brightness * std::max(tap, 0.0); });
    }
    for (std::size_t i = 0; i < share.taps.size(); ++i) {
      share.taps[i] = (own.taps[i] + tiny) / (all.taps[i] + tiny);
      own.taps[i] = share.taps[i] * smooth.taps[i];
    }
  }
  return share;
}

}  // namespace wavefold::deconvolution
