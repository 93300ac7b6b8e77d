#pragma once

#include "engine/backend.hpp"

namespace wavefold::engine::cuda {

/// Rows start on 32-byte sectors.
inline Extent stored_extent(Extent extent) {
  return {.z = extent.z, .y = extent.y, .x = round_up(extent.x, 8)};
}

inline double volume_bytes(const Needs& needs) {
  double bytes = 0;
  for (const Extent extent : needs.volumes)
    bytes += 4 * static_cast<double>(voxel_count(stored_extent(extent)));
  return bytes;
}

/// Whether the grid's lengths have fused passes that fit the GPU's shared memory.
bool runs_fused(Device device, Extent grid, const Needs& needs);
/// With those passes, or else with cuFFT.
std::unique_ptr<Backend> make_backend(Device device, int threads, Extent grid, const Needs& needs);

}  // namespace wavefold::engine::cuda
