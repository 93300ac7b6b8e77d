#pragma once

// Interpolation lets a voxel's noise be predicted from its neighbours.

#include "deconvolution/sample.hpp"

namespace wavefold::deconvolution {

/// The sum of a voxel's noise correlations with its 26 neighbours: 0 for raw data, and up to 7 for
/// interpolated.
double noise_leak(const Sample& sample, int threads);

}  // namespace wavefold::deconvolution
