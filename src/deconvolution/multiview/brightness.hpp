#pragma once

// Comparing the views' light where they all have data.

#include <span>
#include <vector>

#include "engine/volume.hpp"

namespace wavefold::deconvolution::multiview {

struct ComparedView {
  Array sample;                  ///< Float32 on the host, with NaN where it has no data.
  engine::PerAxis<double> blur;  ///< The deviation of its PSF, as a share of the volume's size.
};

/// Over the voxels that all views have.
struct Brightness {
  double voxels = 0;
  std::vector<double> means;
  /// Each view's light over the brightest's, measured so that no offset counts. There are none unless they
  /// clearly differ from what the means tell.
  std::vector<double> gains;

  static Brightness of(std::span<const ComparedView> views, int threads);
};

}  // namespace wavefold::deconvolution::multiview
