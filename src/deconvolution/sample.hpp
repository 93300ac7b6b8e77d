#pragma once

// The few bricks of a volume or a series on which the iteration is tried out.

#include <span>

#include "deconvolution/inspection/inspection.hpp"

namespace wavefold::deconvolution {

struct Sample {
  struct Brick {
    Array values;     ///< With three axes; NaN where a voxel is not measured.
    int first_plane;  ///< In its volume.
    int draws;        ///< How often it was drawn.
  };

  std::vector<Brick> bricks;  ///< Of one shape, by rising variance.
  Levels levels;

  [[nodiscard]] Extent extent() const { return engine::extent_of(bricks.front().values.shape()); }
};

/// Where a brick lies. Its window has a margin, so that its defects can be found.
struct Draw {
  std::size_t volume;
  Block block;
  int draws;
};

/// The bricks at 1/8, 3/8, 5/8 and 7/8 of the volumes' cumulative variance. A volume that costs no more than
/// four bricks, with the padding for a PSF of this size, is one brick.
std::vector<Draw> draw_bricks(const Shape& shape, std::span<const Inspection> volumes, Extent psf);

/// Reads those bricks.
Sample sample_of(std::span<const MaskedSource> sources, std::span<const Inspection> volumes, Extent psf,
                 int threads);

/// The first, the middle and the last of so many time points, each once.
std::vector<std::int64_t> sampled_times(std::int64_t count);

}  // namespace wavefold::deconvolution
