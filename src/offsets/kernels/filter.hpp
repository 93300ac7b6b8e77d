#pragma once

// Separable local means over the samples that exist, in two programs. Each team does a row of a patch.

#include "offsets/kernels/prepare.hpp"

namespace wavefold::offsets {

struct LocalMean {
  enum class Use : std::uint8_t {
    smooth,    ///< The mean has binomial weights, and replaces the sample.
    subtract,  ///< The mean of a box is taken from the sample.
    equalize,  ///< The sample is divided by the root of a box's mean square plus `least_power`.
  };

  Use use;
  int reach;
  float least_power;
  Pair size;     ///< Of one layer.
  Plane values;  ///< With gutters of at least `reach` holes.
  Plane sums;
  Plane weights;

  /// Calls `add(distance, weight)` for each tap.
  template <class Add>
  WAVEFOLD_INLINE void for_each_tap(const Add& add) const {
    float weight = use == Use::smooth ? exp2f(static_cast<float>(-2 * reach)) : 1;
    for (int k = 0; k <= 2 * reach; ++k) {
      add(k - reach, weight);
      if (use == Use::smooth) weight = weight * static_cast<float>(2 * reach - k) / static_cast<float>(k + 1);
    }
  }
};

struct PoolRows {
  LocalMean mean;

  template <class Team>
  WAVEFOLD_INLINE void run(const Team& team, int y) const {
    team.each({1, mean.size.col}, [&]<class Site>(const Site& site) {
      engine::ValueOf<Site> total = 0.0F;
      engine::ValueOf<Site> present = 0.0F;
      mean.for_each_tap([&](int distance, float weight) {
        const auto value = site(mean.values.from({y, distance}));
        total = total +
                if_finite(value, mean.use == LocalMean::Use::equalize ? value * value : value * weight, 0.0F);
        present = present + if_finite(value, weight, 0.0F);
      });
      site.set(mean.sums, y, total);
      site.set(mean.weights, y, present);
    });
  }
};

struct PoolColumns {
  LocalMean mean;

  template <class Team>
  WAVEFOLD_INLINE void run(const Team& team, int y) const {
    constexpr float kRounding = 2e-6F;  // a sample this near the mean, relative to it, lies on flat ground
    const int row = y % mean.size.row;
    team.each({1, mean.size.col}, [&]<class Site>(const Site& site) {
      using Value = engine::ValueOf<Site>;
      Value total = 0.0F;
      Value present = 0.0F;
      mean.for_each_tap([&](int distance, float weight) {
        if (row + distance < 0 || row + distance >= mean.size.row) return;
        total = total + site(mean.sums, y + distance) * weight;
        present = present + site(mean.weights, y + distance) * weight;
      });
      const Value value = site(mean.values, y);
      const Value local = total / present;
      Value result = local;
      if (mean.use == LocalMean::Use::subtract) {
        const Value detail = value - local;
        result = if_less(detail * detail, local * local * (kRounding * kRounding), 0.0F, detail);
      }
      if (mean.use == LocalMean::Use::equalize) result = value / sqrt(local + mean.least_power);
      site.set(mean.values, y, if_finite(value, result, value));
    });
  }
};

}  // namespace wavefold::offsets
