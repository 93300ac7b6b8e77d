#pragma once

// Comparing the views' light where they all have data.

#include <span>
#include <vector>

#include "wavefold/array.hpp"

namespace wavefold::deconvolution::multiview {

/// For each view, over the voxels that are finite in all of them.
struct Brightness {
  double voxels = 0;
  std::vector<double> means;
  /// The level of the empty space around the specimen. There are none unless a quarter of the volume is flat.
  std::vector<double> grounds;

  /// The samples are float32 host arrays of one shape.
  static Brightness of(std::span<const Array> samples, int threads);
};

}  // namespace wavefold::deconvolution::multiview
