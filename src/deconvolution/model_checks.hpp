#pragma once

// Checks of a model PSF against the data.

#include "blocks/resources.hpp"
#include "deconvolution/sample.hpp"

namespace wavefold::deconvolution {

/// Whether the image lacks the haze that any specimen has in a widefield microscope with these optics. The
/// sample is drawn for a PSF of one voxel.
bool contradicts_widefield(const Sample& sample, psf::Optics optics, std::vector<double> voxel_size,
                           double background, const blocks::Resources& resources);

}  // namespace wavefold::deconvolution
