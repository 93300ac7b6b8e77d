#pragma once

#include "deconvolution/kernel.hpp"
#include "wavefold/deconvolve.hpp"

namespace wavefold::deconvolution {

/// The options with every default decided that does not depend on the data. Throws if one is out of range for
/// images with `axes` axes.
DeconvolveOptions settle(DeconvolveOptions options, std::size_t axes);

struct Problem {
  std::vector<Kernel> psfs;       ///< One, or one for each of the `psf_planes`; with sum 1 and one odd size.
  DeconvolveOptions settled;      ///< Without the mask.
  bool is_prepared = false;       ///< Whether a PSF was taken as a raw bead.
  std::vector<Kernel> kernels{};  ///< The PSFs, and then the back projector if that is another.

  Problem(std::vector<Kernel> unit_psfs, DeconvolveOptions options);
  [[nodiscard]] const Kernel& psf() const { return psfs.front(); }
};

/// Checks all but the voxels of the image and the mask, and warns of what gives a poor result without being
/// wrong.
Problem checked_problem(const Shape& shape, const ArrayView& psf, const DeconvolveOptions& options,
                        const WarningCallback& warning);

void require_mask_shape(const Shape& mask, const Shape& image);

/// Warns if the background leaves little of an image with this mean.
void warn_of_background(const DeconvolveOptions& options, double mean, const WarningCallback& warning);

}  // namespace wavefold::deconvolution
