#pragma once

#include "compare/bricks.hpp"

namespace wavefold::compare {

/// How scores scatter where there is nothing to find. Neither clutter nor empty space moves it much.
struct ScoreNoise {
  double deviation;  ///< 1.4826 times the median of |score| over spread rotations.
  double voxels;     ///< That are inside the mask, and not flat.

  /// From a fixed sample of bricks, so that it does not depend on the search's blocks.
  static ScoreNoise of(const Tomogram& tomogram, const Pattern& pattern, MatchKernels& kernels);
};

}  // namespace wavefold::compare
