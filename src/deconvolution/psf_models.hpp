#pragma once

// What the PSF models share.

#include "deconvolution/kernel.hpp"
#include "deconvolution/pupil.hpp"

namespace wavefold::psf {

void check(const Optics& optics, const Sampling& sampling);

/// The shape given, or else the odd one that reaches `radii` voxels from its centre and no further than
/// the image is long.
engine::Extent choose_extent(const Shape& given, const std::vector<double>& radii, const Shape& image);

/// Lengths (z, y, x), or (y, x) for two axes, in voxels.
std::vector<double> in_voxels(double axial, double lateral, const std::vector<double>& voxel_size);

/// Of sum 1.
deconvolution::Kernel widefield(const Optics& optics, const Sampling& sampling,
                                deconvolution::Defocus defocus, int threads);

}  // namespace wavefold::psf
