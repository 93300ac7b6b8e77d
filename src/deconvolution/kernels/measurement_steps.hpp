#pragma once

// How the data enters Richardson-Lucy and how the estimate leaves it. In between, both are in a unit near
// the data's mean, and a negative datum stands for a voxel that the fit leaves out.

#include "engine/step.hpp"

namespace wavefold::deconvolution {

using engine::StepUse;
using engine::VolumeRef;

enum class VoxelMark : std::uint8_t {
  measured,
  outlier,  ///< It is left out, and the result has the estimate there.
  empty,    ///< It is left out, and the result is 0.
  hidden,   ///< It is left out, and its value judges the fit.
};

/// The datum of a voxel with a mark is minus that mark. A hidden one's is less by its value.
inline constexpr float kEmptyDatum = -static_cast<float>(VoxelMark::empty);
inline constexpr float kHiddenDatum = -static_cast<float>(VoxelMark::hidden);

/// Turns an image into data, in place: d = max(0, value + lift) / unit.
struct Encode {
  static constexpr StepUse kUse = StepUse::map_only;
  VolumeRef image;
  VolumeRef marks;  ///< If there are any.
  float lift;
  float per_unit;

  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack operator()(const Site& site, Pack value) const {
    Pack datum = max(site.load(image) + lift, 0.0F) * per_unit;
    if (marks) {
      const Pack mark = 0.0F - site.load(marks);
      datum = if_less(mark, 0.0F, if_less(mark, kEmptyDatum, mark - datum, mark), datum);
    }
    site.store(image, datum);
    return value;
  }
};

/// Float16 spectra err in proportion to the brightest voxels. The iteration is safe from that if no datum is
/// dimmer than they by more than this factor.
inline constexpr float kWidestFloat16Range = 250;
/// How far above the data's peak the mean of an estimate's row is allowed for.
inline constexpr double kMostSharpening = 64;
/// The same for the ratio of the data to the model.
inline constexpr double kMostMeanRatio = 4096;

/// Counts the voxels between two levels.
struct CountBetween {
  static constexpr StepUse kUse = StepUse::map_only;
  static constexpr int kCount = 0;
  VolumeRef data;
  float low;
  float high;

  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack operator()(const Site& site, Pack value) const {
    const Pack datum = site.load(data);
    site.add(kCount, if_less(low, datum, if_less(datum, high, Pack(1.0F), 0.0F), 0.0F));
    return value;
  }
};

/// Gives the estimate the image's units, in place.
struct Decode {
  static constexpr StepUse kUse = StepUse::map_only;
  static constexpr int kSpoiled = 0;  ///< A sum that is NaN unless the result is finite.
  VolumeRef estimate;
  VolumeRef data;  ///< If some of it may be empty.
  float unit;

  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack operator()(const Site& site, Pack value) const {
    const Pack result = site.load(estimate) * unit;
    site.add(kSpoiled, 0.0F * result);
    site.store(estimate, data ? if_less(kEmptyDatum, site.load(data), result, 0.0F) : result);
    return value;
  }
};

/// M, which is 1 where the fit has a datum and else 0; or M d.
struct Measured {
  static constexpr StepUse kUse = StepUse::map_only;
  VolumeRef data;
  VolumeRef target;
  bool times_data;

  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack operator()(const Site& site, Pack value) const {
    const Pack datum = site.load(data);
    site.store(target, if_less(datum, 0.0F, 0.0F, times_data ? datum : Pack(1.0F)));
    return value;
  }
};

/// A voxel's cover is the share of its light that falls on measured ones. Up to this, it is left out.
inline constexpr float kLeastCover = 0.01F;
/// Those voxels give a corner a tenth of its light. If that is mostly an offset, the corner would make up for
/// it by outshining the specimen, so fewer are left out.
inline constexpr float kLeastCoverOnOffset = 1e-4F;

/// Turns the cover into the gain W = 1 / cover, in place.
struct CoverToGain {
  static constexpr StepUse kUse = StepUse::map_only;
  VolumeRef cover;
  float least;

  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack operator()(const Site& site, Pack value) const {
    const Pack share = site.load(cover);
    site.store(cover, if_less(least, share, 1.0F / max(share, least), 0.0F));
    return value;
  }
};

/// Turns H(M d) into the data with its gaps filled by the mean around them, H(M d) / H(M), in place.
struct FillGaps {
  static constexpr StepUse kUse = StepUse::map_only;
  VolumeRef blurred;
  VolumeRef cover;
  VolumeRef data;

  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack operator()(const Site& site, Pack value) const {
    const Pack datum = site.load(data);
    site.store(blurred,
               if_less(datum, 0.0F, site.load(blurred) / max(site.load(cover), +kLeastCover), datum));
    return value;
  }
};

}  // namespace wavefold::deconvolution
