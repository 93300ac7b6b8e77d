#pragma once

// Matching a list of windows in two images, a batch at a time on any mix of workers.

#include <span>

#include "blocks/resources.hpp"
#include "offsets/preparer.hpp"

namespace wavefold::offsets {

using Treatments = std::array<Treatment, 2>;  ///< Of the reference and the secondary.

struct Scene {
  const Part& reference;
  const Part& secondary;
  Treatments treatments;
  const MotionField* motion =
      nullptr;  ///< If given, it first brings the secondary onto the reference's grid.
};

/// How far the matching of a window goes.
enum class Depth : std::uint8_t { whole_pixels, full };

/// Fills in the estimates of windows that have the size in `options`. Their offsets are raw, and their
/// `false_match` is that of the peak alone.
void match_windows(const Scene& scene, const Options& options, Depth depth,
                   const blocks::Resources& resources, std::span<Match> matches,
                   const ProgressCallback& progress);

}  // namespace wavefold::offsets
