#pragma once

#include "engine/backend.hpp"

namespace wavefold::engine::cuda {

/// Rows start on cache lines, and short ones on sectors. Astride them a pass is up to a fifth slower.
inline Extent stored_extent(Extent extent) {
  return {.z = extent.z, .y = extent.y, .x = round_up(extent.x, extent.x > 128 ? 32 : 8)};
}

inline double volume_bytes(const Needs& needs) {
  double bytes = 0;
  for (const Extent extent : needs.volumes) bytes += gpu_volume_bytes(extent);
  return bytes;
}

/// Whether the grid's lengths have fused passes that fit the GPU's shared memory.
bool runs_fused(Device device, Extent grid, const Needs& needs);
/// With those passes, or else with cuFFT.
std::unique_ptr<Backend> make_backend(Device device, int threads, Extent grid, const Needs& needs);

}  // namespace wavefold::engine::cuda
