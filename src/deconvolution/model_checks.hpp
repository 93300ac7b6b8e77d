#pragma once

// Checks of a model PSF against the data.

#include "blocks/resources.hpp"
#include "deconvolution/sample.hpp"

namespace wavefold::deconvolution {

enum class Haze : std::uint8_t { present, doubtful, absent };

/// Whether the image has the haze that any specimen has in a widefield microscope with these optics. The
/// sample is drawn for a PSF of one voxel.
Haze find_haze(const Sample& sample, psf::Optics optics, std::vector<double> voxel_size, double background,
               const blocks::Resources& resources);

}  // namespace wavefold::deconvolution
