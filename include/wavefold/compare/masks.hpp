#pragma once

// Soft masks. They are host arrays, and their distances are in voxels.

#include <optional>

#include "wavefold/array.hpp"

namespace wavefold::compare {

/// 1 out to `radius` from the voxel n / 2, and then a cosine edge.
Array sphere(const Shape& shape, double radius, double edge = 0);

/// Throws unless the mask lies in [0, 1], and is above `least` somewhere.
void require_mask(const ArrayView& mask, double least = 0, int threads = 0);

struct MaskOptions {
  /// By default it is found from the histogram, for bright or dark particles.
  std::optional<double> threshold{};
  double low_pass = 0;  ///< The shortest period that the map keeps before it is thresholded; 0 keeps all.
  double extend = 3;
  double edge = 6;
};

void declare(OptionTable& table, MaskOptions& options);

/// The voxels from the threshold on, grown by less than `extend`, with a cosine edge.
Array soft_mask(const ArrayView& map, const MaskOptions& options = {}, const Execution& execution = {});

}  // namespace wavefold::compare
