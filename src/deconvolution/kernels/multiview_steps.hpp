#pragma once

// The pointwise mathematics of multi-view Richardson-Lucy, for every device.

#include "engine/step.hpp"

namespace wavefold::deconvolution::multiview {

using engine::StepUse;
using engine::VolumeRef;

/// Stands for a measured 0, as 0 itself means no data.
inline constexpr float kNoLight = 1e-30F;

/// Turns a view into data, in place: d = (value - background) / gain + lift where it has any, and else 0.
struct Calibrate {
  static constexpr StepUse kUse = StepUse::map_only;
  VolumeRef view;
  VolumeRef weights;  ///< If there are any, a 0 of the view is data only where its weight is positive.
  VolumeRef fill;     ///< 1 on fill, if it has any.
  float background;
  float per_gain;
  float lift;

  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack operator()(const Site& site, Pack value) const {
    const Pack given = site.load(view);
    Pack datum = max((given - background) * per_gain + lift, +kNoLight);
    if (weights) datum = if_less(0.0F, max(max(given, 0.0F - given), site.load(weights)), datum, 0.0F);
    if (fill) datum = if_less(0.0F, site.load(fill), 0.0F, datum);
    site.store(view, datum);
    return value;
  }
};

struct View {
  VolumeRef data;     ///< 0 means none.
  VolumeRef weights;  ///< If absent, 1 wherever there is data.

  /// The weight as given, from the voxels of `weights` or else of `data`.
  template <class Pack>
  [[nodiscard]] WAVEFOLD_INLINE Pack weight_from(Pack voxels) const {
    return weights ? if_less(voxels, 1.0F, voxels, 1.0F) : if_less(0.0F, voxels, Pack(1.0F), 0.0F);
  }
  template <class Site>
  [[nodiscard]] WAVEFOLD_INLINE auto load_weight(const Site& site) const {
    return site.load(weights ? weights : data);
  }
};

/// min(1, osem w / max(1, sum of all views' w)), where `share` is the reciprocal of that divisor.
template <class Pack>
WAVEFOLD_INLINE Pack normalized(Pack weight, Pack share, float osem) {
  const Pack scaled = osem * weight * share;
  return if_less(scaled, 1.0F, scaled, 1.0F);
}

/// Takes x * P and gives d / (x * P + lift) - 1 where there is data, and else 0. As the back projector sums
/// to 1, leaving out the 1 makes the zeros around the image stand for a ratio of 1.
struct ViewRatio {
  static constexpr StepUse kUse = StepUse::fused;
  VolumeRef data;
  VolumeRef copy;  ///< If the ratio is to be mirrored.
  float lift;
  float least_model;

  template <class Site>
  [[nodiscard]] WAVEFOLD_INLINE auto fetch(const Site& site) const {
    return site.load(data);
  }
  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack operator()(const Site& site, Pack blurred, Pack measured) const {
    const Pack ratio = if_less(0.0F, measured, measured / max(blurred + lift, least_model) - 1.0F, 0.0F);
    if (copy) site.store(copy, ratio);
    return ratio;
  }
};

/// Takes c, the back projection of `ViewRatio`. With u = x (1 + c), regularised to 2u / (1 + sqrt(1 + k u)),
/// it moves x by its weight towards u.
struct ViewUpdate {
  static constexpr StepUse kUse = StepUse::fused;
  VolumeRef estimate;
  View view;
  VolumeRef share;
  float osem;
  float stiffness;  ///< k = 2 tikhonov / the view's largest value.
  float floor;

  template <class Pack>
  struct Inputs {
    Pack x;
    Pack weight;
    Pack share;
  };
  template <class Site>
  [[nodiscard]] WAVEFOLD_INLINE auto fetch(const Site& site) const {
    return Inputs<decltype(site.columns())>{site.load(estimate), view.load_weight(site), site.load(share)};
  }
  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack operator()(const Site& site, Pack correction, const Inputs<Pack>& inputs) const {
    const Pack u = max(inputs.x * (1.0F + correction), 0.0F);
    const Pack target = max(2.0F * u / (1.0F + sqrt(1.0F + stiffness * u)), floor);
    const Pack step = normalized(view.weight_from(inputs.weight), inputs.share, osem);
    const Pack x = (1.0F - step) * inputs.x + step * target;
    site.store(estimate, x);
    return x;
  }
};

/// Adds a view to the sum of the weights and to the count of views with a weight.
struct Tally {
  static constexpr StepUse kUse = StepUse::map_only;
  static constexpr int kWeighted = 0;  ///< Counts voxels.
  static constexpr int kNegative = 1;
  View view;
  VolumeRef weights;
  VolumeRef overlaps;

  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack operator()(const Site& site, Pack value) const {
    const Pack weight = view.weight_from(view.load_weight(site));
    const Pack counts = if_less(0.0F, weight, Pack(1.0F), 0.0F);
    site.store(weights, site.load(weights) + weight);
    site.store(overlaps, site.load(overlaps) + counts);
    site.add(kWeighted, counts);
    site.add(kNegative, if_less(weight, 0.0F, Pack(1.0F), 0.0F));
    return value;
  }
};

/// Turns a `Tally`'s sum into the share 1 / max(1, sum), and its count into the number of views that a
/// covered voxel lacks.
struct Share {
  static constexpr StepUse kUse = StepUse::map_only;
  static constexpr int kCovered = 0;
  VolumeRef weights;
  VolumeRef overlaps;
  float views;

  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack operator()(const Site& site, Pack value) const {
    const Pack count = site.load(overlaps);
    site.store(weights, 1.0F / max(site.load(weights), 1.0F));
    site.store(overlaps, if_less(0.0F, count, views - count, 0.0F));
    site.add(kCovered, if_less(0.0F, count, Pack(1.0F), 0.0F));
    return value;
  }
};

/// Adds w (d - lift) to `sum` and w to `total` where a view has data. w is its normalised weight, or 1
/// without a `share`.
struct Blend {
  static constexpr StepUse kUse = StepUse::map_only;
  View view;
  VolumeRef share;
  float osem;
  float lift;
  VolumeRef sum;
  VolumeRef total;

  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack operator()(const Site& site, Pack value) const {
    const Pack d = site.load(view.data);
    const Pack given =
        share ? normalized(view.weight_from(view.load_weight(site)), site.load(share), osem) : Pack(1.0F);
    const Pack weight = if_less(0.0F, d, given, 0.0F);
    site.store(sum, site.load(sum) + weight * (d - lift));
    site.store(total, site.load(total) + weight);
    return value;
  }
};

/// Divides a `Blend`'s sum by its total, and adds up the means.
struct Quotient {
  static constexpr StepUse kUse = StepUse::map_only;
  static constexpr int kSum = 0;
  static constexpr int kCount = 1;  ///< Of the voxels that have a mean.
  VolumeRef sum;
  VolumeRef total;

  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack operator()(const Site& site, Pack value) const {
    const Pack divisor = site.load(total);
    const Pack mean = site.load(sum) / max(divisor, 1e-30F);
    site.store(sum, mean);
    site.add(kSum, mean);
    site.add(kCount, if_less(0.0F, divisor, Pack(1.0F), 0.0F));
    return value;
  }
};

/// Raises an estimate to the floor.
struct Raise {
  static constexpr StepUse kUse = StepUse::map_only;
  VolumeRef estimate;
  float floor;

  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack operator()(const Site& site, Pack value) const {
    site.store(estimate, max(site.load(estimate), floor));
    return value;
  }
};

}  // namespace wavefold::deconvolution::multiview
