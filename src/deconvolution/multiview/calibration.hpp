#pragma once

// Bringing the views to one scale, and finding where they have data.

#include <span>

#include "wavefold/multiview.hpp"

namespace wavefold::deconvolution::multiview {

/// A view's data is (value - background) / gain + lift.
struct Calibration {
  double background = 0;
  double gain = 1;
  double lift = 0;  ///< It is added to the model too, so that negative noise is not clipped.
  Array fill{};     ///< As uint8, 1 where the view's zeros are not data; absent if there are none.
};

/// Whether it is 0 everywhere, as a frame that was dropped is.
bool is_blank(const ArrayView& view);

/// It reads only a sample of a large view, unless that has zeros which may be fill.
std::vector<Calibration> calibrate(std::span<const ArrayView> views, std::span<const ArrayView> weights,
                                   const MultiviewOptions& options, const Execution& execution);

}  // namespace wavefold::deconvolution::multiview
