#pragma once

#include "deconvolution/kernels/sampling.hpp"
#include "wavefold/multiview.hpp"

namespace wavefold::deconvolution {

/// A real volume as the voxels of `box` see it, where `affine` maps its voxels to the box's grid.
MappedSource mapped_source(const engine::Resident& source, const Affine& affine, const Box& box);

/// The volume on `box` of that grid, with `fill` outside it. The result is made on the volume's device.
Array resample(const ArrayView& source, const Affine& affine, const Box& box, float fill, int threads);

}  // namespace wavefold::deconvolution
