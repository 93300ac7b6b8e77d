#pragma once

// Bringing the views to one scale, and leaving out what is not data.

#include <span>

#include "deconvolution/kernel.hpp"
#include "wavefold/multiview.hpp"

namespace wavefold::deconvolution::multiview {

/// A view's data is (value - background) / gain + lift.
struct Calibration {
  double background = 0;
  double gain = 1;
  double lift = 0;  ///< It is added to the model too, so that negative noise is not clipped.
  Array gaps{};     ///< As uint8, 1 where the view's voxels are not data; absent if there are none.
};

std::vector<Calibration> calibrate(std::span<const ArrayView> views, std::span<const ArrayView> weights,
                                   std::span<const Kernel> psfs, const MultiviewOptions& options,
                                   const Execution& execution);

}  // namespace wavefold::deconvolution::multiview
