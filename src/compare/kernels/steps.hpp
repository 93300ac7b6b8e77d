#pragma once

// The steps of template matching (see "engine/step.hpp").

#include "engine/basic_steps.hpp"
#include "engine/lengths.hpp"

namespace wavefold::compare {

using engine::StepUse;
using engine::VolumeRef;

/// (v - level) scale, or its square, in place.
struct Rescale {
  static constexpr StepUse kUse = StepUse::map_only;
  VolumeRef volume;
  float level;
  float scale;
  bool squares = false;

  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack operator()(const Site& site, Pack value) const {
    const Pack rescaled = (site.load(volume) - level) * scale;
    site.store(volume, squares ? rescaled * rescaled : rescaled);
    return value;
  }
};

/// Turns the local mean in `weight` into `sign` / the local standard deviation, or 0 where the tomogram is
/// flat or masked out. The tomogram's own variance is 1. It counts the voxels that are searched but quiet.
struct LocalWeight {
  static constexpr StepUse kUse = StepUse::fused;
  static constexpr float kLeastVariance = 1e-6F;
  static constexpr float kQuietVariance = 0.01F;
  static constexpr int kQuiet = 0;
  VolumeRef weight;
  VolumeRef mask;
  float sign;

  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack operator()(const Site& site, Pack mean_square) const {
    const Pack mean = site.load(weight);
    Pack variance = mean_square - mean * mean;
    if (mask) variance = if_less(0.5F, site.load(mask), variance, 0.0F);
    site.store(weight, if_less(kLeastVariance, variance, sign / sqrt(max(variance, kLeastVariance)), 0.0F));
    site.add(kQuiet,
             if_less(kLeastVariance, variance, if_less(variance, kQuietVariance, Pack(1.0F), 0.0F), 0.0F));
    return mean_square;
  }
};

/// Keeps each voxel's best score and its rotation, and sums the squared scores. After the first rotations few
/// voxels improve, so little is written.
struct KeepBest {
  static constexpr StepUse kUse = StepUse::fused;
  VolumeRef weight;
  VolumeRef best;
  VolumeRef index;
  float rotation;

  template <class Pack>
  struct Inputs {
    Pack weight;
    Pack best;
  };
  template <class Site>
  WAVEFOLD_INLINE auto fetch(const Site& site) const {
    return Inputs<decltype(site.load(weight))>{site.load(weight), site.load(best)};
  }
  template <class Pack>
  WAVEFOLD_INLINE static Pack score_of(Pack product, Pack per_deviation) {
    const Pack raw = product * per_deviation;
    return max(if_less(raw, 1.0F, raw, 1.0F), -1.0F);
  }
  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack operator()(const Site& site, Pack value, const Inputs<Pack>& in) const {
    const Pack score = score_of(value, in.weight);
    site.add(0, score * score);
    site.store_if_less(index, in.best, score, rotation);
    site.store_if_less(best, in.best, score, score);
    return value;
  }
};

/// The same, and the best of the opposite scores in two more maps.
struct KeepBoth {
  static constexpr StepUse kUse = StepUse::fused;
  KeepBest own;
  VolumeRef best;
  VolumeRef index;

  template <class Pack>
  struct Inputs {
    KeepBest::Inputs<Pack> own;
    Pack best;
  };
  template <class Site>
  WAVEFOLD_INLINE auto fetch(const Site& site) const {
    return Inputs<decltype(site.load(best))>{own.fetch(site), site.load(best)};
  }
  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack operator()(const Site& site, Pack value, const Inputs<Pack>& in) const {
    const Pack score = 0.0F - KeepBest::score_of(value, in.own.weight);
    site.store_if_less(index, in.best, score, own.rotation);
    site.store_if_less(best, in.best, score, score);
    return own(site, value, in.own);
  }
};

using Step =
    std::variant<engine::Extend, engine::Store, engine::Fill, Rescale, LocalWeight, KeepBest, KeepBoth>;

/// About 20 % apart, and closer above the powers of two, where tomograms land once they are padded.
inline constexpr std::array kMatchHalfRows{16,  24,  32,  48,  64,  80,  96,  120, 144, 168, 192,
                                           224, 256, 270, 280, 336, 400, 480, 540, 640, 768, 1080};

}  // namespace wavefold::compare

template <>
inline constexpr std::span<const int> wavefold::engine::kHalfRowsOf<wavefold::compare::Step> =
    wavefold::compare::kMatchHalfRows;
