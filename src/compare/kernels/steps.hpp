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

/// Turns the local mean in `weight` into 1 / the local standard deviation, or 0 where the tomogram is
/// flat or masked out. The tomogram's own variance is 1. It counts the voxels that are searched, and the
/// quiet ones.
struct LocalWeight {
  static constexpr StepUse kUse = StepUse::fused;
  static constexpr float kLeastVariance = 1e-6F;
  static constexpr float kQuietVariance = 0.01F;
  static constexpr int kQuiet = 0;
  static constexpr int kSearched = 1;
  VolumeRef weight;
  VolumeRef mask;

  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack operator()(const Site& site, Pack mean_square) const {
    const Pack mean = site.load(weight);
    Pack variance = mean_square - mean * mean;
    if (mask) variance = if_less(0.5F, site.load(mask), variance, 0.0F);
    site.store(weight, if_less(kLeastVariance, variance, 1.0F / sqrt(max(variance, kLeastVariance)), 0.0F));
    site.add(kQuiet,
             if_less(kLeastVariance, variance, if_less(variance, kQuietVariance, Pack(1.0F), 0.0F), 0.0F));
    site.add(kSearched, if_less(kLeastVariance, variance, Pack(1.0F), 0.0F));
    return mean_square;
  }
};

/// The maps of one contrast: each voxel's best value so far, and its rotation. After the first rotations few
/// voxels improve, so little is written.
struct Record {
  VolumeRef best;
  VolumeRef index;

  template <class Site, class Pack>
  WAVEFOLD_INLINE void offer(const Site& site, Pack value, Pack so_far, float rotation) const {
    if (!any_less(so_far, value)) return;
    site.store_if_less(index, so_far, value, rotation);
    site.store_if_less(best, so_far, value, value);
  }
};

template <class Pack>
WAVEFOLD_INLINE Pack score_of(Pack product, Pack weight) {
  const Pack raw = product * weight;
  return max(if_less(raw, 1.0F, raw, 1.0F), -1.0F);
}

/// For a mask that turns with the template: keeps the best scores, and sums their squares.
struct KeepScores {
  static constexpr StepUse kUse = StepUse::fused;
  VolumeRef weight;
  Record own;
  Record opposite;  ///< Absent if one contrast is searched.
  float rotation;

  template <class Site>
  [[nodiscard]] WAVEFOLD_INLINE auto fetch(const Site& site) const {
    return std::array{site.load(weight), site.load(own.best)};
  }
  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack operator()(const Site& site, Pack product, const std::array<Pack, 2>& inputs) const {
    const auto& [per_deviation, so_far] = inputs;
    const Pack score = score_of(product, per_deviation);
    site.add(0, score * score);
    own.offer(site, score, so_far, rotation);
    if (opposite.best) opposite.offer(site, 0.0F - score, site.load(opposite.best), rotation);
    return product;
  }
};

/// Under a fixed mask the best score is that of the largest product, so only the sum of the squared scores
/// needs the weights. That sum takes every `period`-th band of 8 rows, and other bands with each rotation.
template <bool BothContrasts>
struct KeepProducts {
  static constexpr StepUse kUse = StepUse::fused;
  static constexpr int kBandBits = 3;
  VolumeRef weight;
  Record own;
  Record opposite;
  int rotation;
  int period;  ///< A power of two.

  template <class Site>
  [[nodiscard]] WAVEFOLD_INLINE auto fetch(const Site& site) const {
    if constexpr (BothContrasts) {
      return std::array{site.load(own.best), site.load(opposite.best)};
    } else {
      return std::array{site.load(own.best)};
    }
  }
  template <class Site, class Pack, class Bests>
  WAVEFOLD_INLINE Pack operator()(const Site& site, Pack product, const Bests& so_far) const {
    if (((site.z + (site.y >> kBandBits) + rotation) & (period - 1)) == 0) {
      const Pack score = score_of(product, site.load(weight));
      site.add(0, static_cast<float>(period) * score * score);
    }
    own.offer(site, product, so_far[0], static_cast<float>(rotation));
    if constexpr (BothContrasts)
      opposite.offer(site, 0.0F - product, so_far[1], static_cast<float>(rotation));
    return product;
  }
};

/// Turns the largest products into scores. Where all scores are 0, the first rotation wins.
struct ScoreProducts {
  static constexpr StepUse kUse = StepUse::map_only;
  VolumeRef weight;
  Record record;

  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack operator()(const Site& site, Pack value) const {
    const Pack per_deviation = site.load(weight);
    site.store(record.best,
               if_less(0.0F, per_deviation, score_of(site.load(record.best), per_deviation), 0.0F));
    site.store(record.index, if_less(0.0F, per_deviation, site.load(record.index), 0.0F));
    return value;
  }
};

using Step = std::variant<engine::Extend, engine::Store, engine::Fill, Rescale, LocalWeight, KeepScores,
                          KeepProducts<false>, KeepProducts<true>, ScoreProducts>;

/// About 20 % apart, and closer above the powers of two, where tomograms land once they are padded.
inline constexpr std::array kMatchHalfRows{16,  24,  32,  48,  64,  80,  96,  120, 144, 168, 192,
                                           224, 256, 270, 280, 336, 400, 480, 540, 640, 768, 1080};

}  // namespace wavefold::compare

template <>
inline constexpr std::span<const int> wavefold::engine::kHalfRowsOf<wavefold::compare::Step> =
    wavefold::compare::kMatchHalfRows;
