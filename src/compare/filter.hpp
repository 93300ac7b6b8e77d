#pragma once

#include <algorithm>

#include "compare/kernels/masking.hpp"
#include "compare/volume_processor.hpp"

namespace wavefold::compare {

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

/// `soft_mask`, on the processor's device.
Scratch<float> mask_of(const VolumeProcessor& processor, const Resident& map, const MaskOptions& options);

}  // namespace wavefold::compare
