#pragma once

// Small image processing on the host, for beads and samples.

#include <span>

#include "core/statistics.hpp"
#include "deconvolution/kernel.hpp"

namespace wavefold::deconvolution {

/// The deviation that the median distance from the median stands for in Gaussian noise.
double scatter(std::vector<double> values);

/// Gaussian filters out to 4 sigma, with the edges repeated as in a mirror.
Kernel smoothed(Kernel kernel, engine::PerAxis<double> sigma);
inline Kernel smoothed(Kernel kernel, double sigma) {
  return smoothed(std::move(kernel), {sigma, sigma, sigma});
}

/// It with zeros in place of the positive taps that are not connected with `seed`.
Kernel part_at(const Kernel& kernel, engine::Extent seed);

/// Samples it by cubic splines on a grid of `size`, whose voxels are `zoom` of its own apart, and whose
/// centre lies at `center`. Beyond its faces it is 0.
Kernel resampled(Kernel kernel, engine::PerAxis<double> center, engine::PerAxis<double> zoom,
                 engine::Extent size);

}  // namespace wavefold::deconvolution
