#pragma once

// Transforms of planes in global memory. Lines pass through shared memory, a tile at a time, so a plane is
// read and written once whatever the number of stages, and in whole cache lines whichever way its lines run.

#include <cuda_pipeline_primitives.h>

#include "engine/cuda/team_fft.cuh"

namespace wavefold::engine::cuda {

extern __shared__ __align__(16) float shared_planes[];

WAVEFOLD_INLINE Complex<float>& value_at(ComplexPlane plane, int y, int x) {
  return reinterpret_cast<Complex<float>&>(plane.re(y, x));
}
WAVEFOLD_INLINE float& value_at(Plane plane, int y, int x) { return plane(y, x); }

__device__ __forceinline__ ComplexPlane interleaved(float* first, int pitch) {
  return {{first, pitch, 2}, {first + 1, pitch, 2}};
}

/// Calls `copy(in_tile, in_plane)` for each value, with neighbouring threads on neighbours in `plane`.
template <class Copy>
__device__ __forceinline__ void pair_up(ComplexPlane tile, ComplexPlane plane, Pair size, const Copy& copy) {
  if (abs(plane.re.pitch) < abs(plane.re.step)) {
    tile = tile.transposed();
    plane = plane.transposed();
    size = {size.col, size.row};
  }
  share_out(size, [&](int y, int x) { copy(value_at(tile, y, x), value_at(plane, y, x)); });
}

__device__ __noinline__ inline void fetch_lines(ComplexPlane tile, ComplexPlane plane, Pair size) {
  pair_up(tile, plane, size,
          [](auto& near, const auto& far) { __pipeline_memcpy_async(&near, &far, sizeof near); });
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
}

__device__ __noinline__ inline void return_lines(ComplexPlane tile, ComplexPlane plane, Pair size) {
  pair_up(tile, plane, size, [](auto near, auto& far) { far = near; });
  __syncthreads();
}

/// Lines too long for the block's `tile_floats` of shared memory are transformed where they lie.
__device__ __noinline__ inline void run_tiled_transform(const Transform pass, const TeamLine& line,
                                                        Complex<float>* scratch, int tile_floats) {
  const int room = tile_floats / (2 * line.length) - 1;  // one line is for the factors
  if (room < 1) return run_transform<false>(pass, line, scratch);
  const int pitch = (room - 1) | 1;  // odd, so rows and columns both spread over the banks
  const ComplexPlane tile = interleaved(shared_planes, 2 * pitch);
  const int tiles = std::max((pass.count + pitch - 1) / pitch, 1);
  const int width = (pass.count + tiles - 1) / tiles;
  Transform part = pass;
  part.from = part.to = tile;
  if (pass.factors.re.data != nullptr) {
    part.factors = interleaved(shared_planes + 2 * line.length * pitch, 0);
    share_out({1, line.length}, [&](int y, int x) { part.factors.set(y, x, pass.factors(y, x)); });
  }
  for (int first = 0; first < pass.count; first += width) {
    part.count = std::min(width, pass.count - first);
    const Pair size{line.length, part.count};
    fetch_lines(tile, pass.from.from({0, first}), size);
    run_transform<true>(part, line, scratch);
    return_lines(tile, pass.to.from({0, first}), size);
  }
}

}  // namespace wavefold::engine::cuda
