#pragma once

// Smooth motion at every pixel, from offsets on a lattice.

#include "offsets/kernels/warp.hpp"
#include "offsets/part.hpp"

namespace wavefold::offsets {

/// Bridges the gaps of a grid, and smooths it by [1 2 1] / 4, which keeps slopes at its edges. At least one
/// offset must be there.
std::vector<Offset> smooth_field(std::vector<Offset> offsets, Pair shape);

struct MotionField {
  std::vector<Offset> nodes;
  Pair shape;
  Offset first;  ///< The first node's pixel.
  Offset step;

  /// For a grid whose first window has its middle at `middle`. Slopes go on for four steps beyond it.
  static MotionField of_grid(const std::vector<Offset>& offsets, Pair shape, Offset middle, Pair skip);

  [[nodiscard]] Motion view() const { return {nodes.data(), 0, shape, first, step}; }
  /// The nodes that a region's pixels depend on.
  [[nodiscard]] Region nodes_of(Region target) const;
  /// What `Warp` reads for a region.
  [[nodiscard]] Region source_of(Region target, const Carrier& carrier) const;
};

}  // namespace wavefold::offsets
