#pragma once

#include <algorithm>

#include "compare/volume_processor.hpp"

namespace wavefold::compare {

/// 1 up to a distance of 0, and 0 from `width` on.
inline double cosine_edge(double distance, double width) {
  if (distance <= 0) return 1;
  return distance < width ? 0.5 + 0.5 * std::cos(std::numbers::pi * distance / width) : 0;
}

inline bool is_empty(const Filter& filter) {
  return !filter.tilt_range && !filter.tilts && !filter.band && !filter.weight;
}

/// Calls `visit(index, z, y, x)` for each voxel, in C order.
template <class Visit>
void for_each_voxel(Extent size, const Visit& visit) {
  std::int64_t index = 0;
  for (int z = 0; z < size.z; ++z) {
    for (int y = 0; y < size.y; ++y) {
      for (int x = 0; x < size.x; ++x) visit(index++, z, y, x);
    }
  }
}

Array magnitudes_of(const Array& weights);

/// The largest soft sphere that a rotation keeps inside the box.
Array filling_sphere(const Shape& shape);

}  // namespace wavefold::compare
