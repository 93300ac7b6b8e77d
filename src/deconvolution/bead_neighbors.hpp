#pragma once

// Other beads in a bead's crop.

#include <optional>

#include "deconvolution/kernel.hpp"

namespace wavefold::deconvolution {

/// The share of each voxel's light that comes from the bead at `peak`, unless that bead is alone. `smooth` is
/// the light without pedestal and noise, under a Gaussian of one voxel. Throws if it is a whole field of
/// beads.
std::optional<Kernel> share_among_beads(const Kernel& smooth, engine::Extent peak);

}  // namespace wavefold::deconvolution
