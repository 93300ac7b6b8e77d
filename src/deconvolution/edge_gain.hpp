#pragma once

#include "deconvolution/kernel.hpp"
#include "deconvolution/kernels/steps.hpp"
#include "engine/backend.hpp"

namespace wavefold::deconvolution {

/// The gain of free edges, W = 1 / cover, where a voxel's cover is the share of its light that falls on the
/// image; 0 up to a least cover. W changes only within a PSF's reach of the faces, so the table keeps
/// one plane and one row of the interior.
struct EdgeGain {
  FoldedAxis z;
  FoldedAxis y;
  Extent table_extent;

  /// The PSF's sizes are odd, and the grid holds the image with the PSF's reach on both sides.
  EdgeGain(Extent image, Extent psf, Extent grid);
  /// Fills a volume of that extent.
  void write(engine::Backend& backend, const engine::Volume& table, const Kernel& psf, float least_cover,
             int threads) const;

 private:
  Extent image_;
  Extent grid_;
};

}  // namespace wavefold::deconvolution
