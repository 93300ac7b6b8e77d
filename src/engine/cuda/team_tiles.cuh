#pragma once

// Transforms of planes in global memory. Lines pass through shared memory, a tile at a time, so a plane is
// read and written once whatever the number of stages, and in whole cache lines whichever way its lines run.

#include <cuda_pipeline_primitives.h>

#include "engine/cuda/team_fft.cuh"

namespace wavefold::engine::cuda {

extern __shared__ float shared_planes[];

/// Calls `copy(in_tile, in_plane)` for each float, with neighbouring threads on neighbours in `plane`.
template <class Copy>
__device__ __forceinline__ void pair_up(ComplexPlane tile, ComplexPlane plane, Pair size, const Copy& copy) {
  if (abs(plane.re.pitch) < abs(plane.re.step)) {
    tile = tile.transposed();
    plane = plane.transposed();
    size = {size.col, size.row};
  }
  share_out(size, [&](int y, int x) {
    copy(tile.re(y, x), plane.re(y, x));
    copy(tile.im(y, x), plane.im(y, x));
  });
}

/// Lines too long for the block's `tile_floats` of shared memory are transformed where they lie.
__device__ __noinline__ inline void run_tiled_transform(const Transform pass, const TeamLine& line,
                                                        Complex<float>* scratch, int tile_floats) {
  const int room = tile_floats / (2 * line.length) - 1;  // one line is for the factors
  if (room < 1) return run_transform<false>(pass, line, scratch);
  const int pitch = (room - 1) | 1;  // odd, so rows and columns both spread over the banks
  const ComplexPlane tile{{shared_planes, pitch}, {shared_planes + line.length * pitch, pitch}};
  const int tiles = std::max((pass.count + pitch - 1) / pitch, 1);
  const int width = (pass.count + tiles - 1) / tiles;
  Transform part = pass;
  part.from = part.to = tile;
  if (pass.factors.re.data != nullptr) {
    float* after_tile = shared_planes + 2 * line.length * pitch;
    part.factors = {{after_tile, 0}, {after_tile + line.length, 0}};
    share_out({1, line.length}, [&](int y, int x) { part.factors.set(y, x, pass.factors(y, x)); });
  }
  for (int first = 0; first < pass.count; first += width) {
    part.count = std::min(width, pass.count - first);
    const Pair size{line.length, part.count};
    pair_up(tile, pass.from.from({0, first}), size,
            [](float& near, const float& far) { __pipeline_memcpy_async(&near, &far, sizeof near); });
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    run_transform<true>(part, line, scratch);
    pair_up(tile, pass.to.from({0, first}), size, [](float near, float& far) { far = near; });
    __syncthreads();
  }
}

}  // namespace wavefold::engine::cuda
