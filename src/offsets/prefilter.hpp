#pragma once

// Choosing the prefilter of real images by trying three on a few windows.

#include "offsets/scene.hpp"

namespace wavefold::offsets {

/// The farthest that a prefilter of these options reads.
int prefilter_reach(const Options& options);

/// Gives both treatments the filter that the options name.
void use_named_prefilter(const Options& options, Treatments& treatments);

/// Up to 32 cells that are spread over a grid; fewer if their chips, of this many samples, are large.
std::vector<int> pilot_cells(Pair grid, double chip_samples);

struct Pilot {
  std::array<PartFinder, 2> images;
  Pair reference_size;
  std::vector<Match> windows;
  const MotionField* motion = nullptr;
};

/// Gives both treatments the finest filter, unless a coarser one is a quarter more precise on the pilot's
/// windows.
void choose_prefilter(const Pilot& pilot, const Options& options, const blocks::Resources& resources,
                      Treatments& treatments);

}  // namespace wavefold::offsets
