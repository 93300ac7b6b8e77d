#pragma once

// What a correlation surface says about the quality of its peak.

#include "offsets/kernels/correlation.hpp"
#include "wavefold/offsets.hpp"

namespace wavefold::offsets {

struct Grader {
  Pair lags;
  int snr_box;
  float template_size;

  /// The offset is the peak's whole lag from the surface's middle, and `peak` its value.
  template <class Team>
  WAVEFOLD_INLINE Estimate run(const Team& team, Plane surface) const {
    const engine::Largest peak = team.argmax(surface, lags);
    const bool is_inside = min(max(peak.at, {1, 1}), lags - 2) == peak.at && lags.row > 2 && lags.col > 2;
    return {.offset = (peak.at - lags / 2).as<float>(),
            .covariance = is_inside ? covariance_at(surface.from(peak.at)) : Covariance{},
            .snr = snr_at(team, surface, peak),
            .peak = peak.value,
            .status = is_inside ? Status::matched : Status::at_border};
  }

  template <class Team>
  WAVEFOLD_INLINE float snr_at(const Team& team, Plane surface, engine::Largest peak) const {
    const Pair box = min(lags, {snr_box, snr_box});
    const Pair first = max(peak.at - box / 2, {});
    const Pair size = min(peak.at - box / 2 + box, lags) - first;
    const Pair own = peak.at - first;
    const auto [others] = sum<1>(team, size, [&](const auto& site) {
      const auto value = site(surface.from(first));
      const auto distance = site.columns() - static_cast<float>(own.col);
      site.add(0, if_less(distance * distance, site.y == own.row ? 0.5F : 0.0F, 0.0F, value * value));
    });
    return peak.value == 0 ? 0 : peak.value * peak.value * (size.row * size.col - 1) / others;
  }

 private:
  /// With H the surface's curvature and e = 1 - c(0, 0): C = (2 e H^-1 + e^2 H^-2 / 2) / N.
  WAVEFOLD_INLINE Covariance covariance_at(Plane c) const {
    const float down = (c(0, 0) - c(1, 0)) + (c(0, 0) - c(-1, 0));
    const float across = (c(0, 0) - c(0, 1)) + (c(0, 0) - c(0, -1));
    const float twist = ((c(1, 1) - c(1, -1)) + (c(-1, -1) - c(-1, 1))) / 4;
    const float determinant = down * across - twist * twist;
    if (!(template_size * template_size * fabsf(determinant) >= 0.01F)) return {};
    const Covariance inverse{across / determinant, down / determinant, twist / determinant};
    const float loss = max(1 - c(0, 0), 0.0F);
    const auto entry = [&](float of_inverse, float of_its_square) {
      return loss * (2 * of_inverse + loss * of_its_square / 2) / template_size;
    };
    return {
        .rows = entry(inverse.rows, inverse.rows * inverse.rows + inverse.cross * inverse.cross),
        .columns = entry(inverse.columns, inverse.columns * inverse.columns + inverse.cross * inverse.cross),
        .cross = entry(inverse.cross, inverse.cross * (inverse.rows + inverse.columns))};
  }
};

/// A program that grades the caller's surfaces. One that is not finite is invalid.
struct GradeSurfaces {
  Samples surfaces;
  Grader grader;
  Slot copy;
  Estimate* estimates;

  template <class Team>
  WAVEFOLD_INLINE void run(const Team& team, int index) const {
    const Pair lags = grader.lags;
    const Samples own = surfaces.layer(index);
    team.each_index(lags.row * lags.col, [&](int i) {
      team[copy](i / lags.col, i % lags.col) = own(i / lags.col, i % lags.col).re;
    });
    const auto [nothing] =
        sum<1>(team, lags, [&](const auto& site) { site.add(0, site(team[copy]) * 0.0F); });
    const Estimate estimate = nothing == 0 ? grader.run(team, team[copy]) : Estimate{};
    if (team.leads()) estimates[index] = estimate;
  }
};

}  // namespace wavefold::offsets
