#pragma once

// The formulas that both the scores and the alignment use.

#include "compare/volume_processor.hpp"

namespace wavefold::compare {

/// From the sums of ab, aa and bb; NaN if either has no power.
inline double cosine_of(const Totals<3>& totals) {
  const auto& [ab, aa, bb] = totals.sum;
  return aa > 0 && bb > 0 ? ab / std::sqrt(aa) / std::sqrt(bb) : NAN;
}

/// The standard deviation of N times a circular correlation, from the sum of |A B|^2 away from k = 0.
inline double spread_of_lags(double cross_power, double voxels) {
  return cross_power > 0 ? std::sqrt(cross_power * voxels / (voxels - 1)) : NAN;
}

/// (mean + sigmas x deviation)^2 of the amplitudes in the missing wedge; 0 if that holds hardly any.
double wedge_floor(const VolumeProcessor& processor, const Bin* spectrum, Extent size, TiltRange range,
                   double sigmas);

}  // namespace wavefold::compare
