#pragma once

#include "deconvolution/kernel.hpp"
#include "wavefold/deconvolve.hpp"

namespace wavefold::deconvolution {

/// The options with every default decided. Throws if one is out of range for images with `axes` axes.
DeconvolveOptions settle(DeconvolveOptions options, std::size_t axes);

struct Problem {
  Kernel psf;  ///< With sum 1 and odd sizes.
  DeconvolveOptions settled;
};

/// Checks all but the image's voxels, and warns of what gives a poor result without being wrong.
Problem checked_problem(const Shape& shape, const ArrayView& psf, const DeconvolveOptions& options,
                        const WarningCallback& warning);

/// Warns if the background leaves little of an image with this mean.
void warn_of_background(const DeconvolveOptions& options, double mean, const WarningCallback& warning);

}  // namespace wavefold::deconvolution
