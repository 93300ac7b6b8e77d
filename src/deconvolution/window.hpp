#pragma once

#include "blocks/layout.hpp"
#include "engine/basic_steps.hpp"
#include "wavefold/convolve.hpp"

namespace wavefold::deconvolution {

/// How a block's window lies on a periodic grid. The voxels of `source` start the grid, and `map` fills the
/// rest by the boundary rule. The rule is wrong beyond a face that is not the image's, but that never reaches
/// the core.
struct Placement {
  Box source;           ///< Inside the image, unless the boundary is circular.
  engine::Extent core;  ///< Where the core starts on the grid.
  engine::Extent end;   ///< Where it ends.
  engine::PerAxis<engine::AxisMap> map;

  Placement(const Block& block, const Shape& image, engine::Extent grid, Boundary boundary);
};

/// What a plan reports of its layout. `backend` is its leading one.
PlanInfo info_of(const blocks::Layout& layout, const engine::Backend& backend);

}  // namespace wavefold::deconvolution
