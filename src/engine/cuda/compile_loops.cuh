#pragma once

// Builds loops (see "engine/loop.hpp") into kernels. A field's loops.cu includes this and says
// WAVEFOLD_COMPILE_LOOP(name) for each body.

#include "engine/cuda/line_ends.cuh"
#include "engine/cuda/site.cuh"
#include "engine/queue.hpp"

namespace wavefold::engine::cuda {

/// Block (i, j) takes a run of voxels in the planes j, j + gridDim.y and so on of the batch.
template <int Width = 1, class Map>
__device__ __forceinline__ void for_voxels_of_map(const Batch& batch, const Map& map) {
  const Extent extent = batch.extent;
  const unsigned plane_voxels = extent.y * extent.x;
  const unsigned in_plane = (blockIdx.x * kLoopThreads + threadIdx.x) * Width;
  if (in_plane >= plane_voxels) return;
  const auto y = static_cast<int>(in_plane / extent.x);
  const auto x = static_cast<int>(in_plane % extent.x);
  for (unsigned plane = blockIdx.y; plane < batch.items * static_cast<unsigned>(extent.z);
       plane += gridDim.y) {
    const auto z = static_cast<int>(plane % extent.z);
    map(Voxel{static_cast<int>(plane / extent.z), z, y, x, std::int64_t{z} * plane_voxels + in_plane,
              std::int64_t{plane} * plane_voxels + in_plane});
  }
}

template <class Map>
__global__ __launch_bounds__(kLoopThreads) void map_loop(const Map map, const Batch batch) {
  if constexpr (requires { Map::kHasWholePacks; }) {
    static_assert(Pack::kWidth == kLoopPack);
    for_voxels_of_map<kLoopPack>(batch, [&](Voxel at) { map.template run<Pack>(at); });
  } else {
    for_voxels_of_map(batch, map);
  }
}

template <class Load>
__global__ __launch_bounds__(kLoopThreads) void load_loop(const Load load, const Batch batch,
                                                          LoadedBy<Load>* values) {
  for_voxels_of_map(batch, [&](Voxel at) { values[at.index] = load.load(at); });
}

/// Block (item, part) takes every `gridDim.y`-th run of the item's voxels. The host merges the parts.
template <class Reduction, int Threads>
__global__ __launch_bounds__(Threads) void reduce_loop(const Reduction reduction, const Batch batch,
                                                       typename Reduction::State* parts) {
  const Extent extent = batch.extent;
  const std::int64_t voxels = batch.voxels_per_item();
  const auto item = static_cast<int>(blockIdx.x);
  typename Reduction::State state{};
  // Division is slow, so the position advances by a stride that is split by axis once.
  const auto split = [&](unsigned index) {
    const unsigned row = index / extent.x;
    return Extent{static_cast<int>(row / extent.y), static_cast<int>(row % extent.y),
                  static_cast<int>(index % extent.x)};
  };
  const unsigned first = blockIdx.y * Threads + threadIdx.x;
  const Extent stride = split(gridDim.y * Threads);
  Extent at = split(first);
#pragma unroll 4
  for (std::int64_t i = first; i < voxels; i += gridDim.y * Threads) {
    reduction.add(state, Voxel{item, at.z, at.y, at.x, i, item * voxels + i});
    const bool next_row = at.x >= extent.x - stride.x;
    at.x += stride.x - (next_row ? extent.x : 0);
    const bool next_plane = at.y + next_row >= extent.y - stride.y;
    at.y += stride.y + next_row - (next_plane ? extent.y : 0);
    at.z += stride.z + next_plane;
  }
  merge_across_block<Threads>(state);
  if (threadIdx.x == 0) parts[std::int64_t{item} * gridDim.y + blockIdx.y] = state;
}

/// Block (item, part, k) sums the k-th `window` of bins over every `gridDim.y`-th group of rows.
template <class Histogram>
__global__ __launch_bounds__(32 * kHistogramWarps) void histogram_loop(const Histogram histogram,
                                                                       const Batch batch,
                                                                       const BinParts parts,
                                                                       const int window) {
  const Extent extent = batch.extent;
  const int first_bin = blockIdx.z * window;
  const WarpSums<double, Histogram::kTerms> sums{reinterpret_cast<double*>(shared_tile()), kHistogramWarps,
                                                 min(window, parts.bins - first_bin)};
  sums.clear();
  for (int row = blockIdx.y * kHistogramWarps + threadIdx.x / 32; row < extent.z * extent.y;
       row += gridDim.y * kHistogramWarps) {
    const Voxel start = start_of_row(extent, row);
    sums.add_line(
        extent.x, [&](int x) { return histogram.bin(start.moved(x)) - first_bin; },
        [&](int x) { return histogram.terms(start.moved(x)); });
  }
  sums.store(parts, item_of_block(), first_bin);
}

template <class Body>
const void* loop_kernel(bool in_pass) {
  if (in_pass) return hooked_pass(std::type_identity<Body>{});
  if constexpr (LoadHook<Body>) {
    return reinterpret_cast<const void*>(load_loop<Body>);
  } else if constexpr (requires { typename Body::State; }) {
    constexpr int kThreads = threads_of_reduction(requires { Body::kHasWholePacks; });
    return reinterpret_cast<const void*>(reduce_loop<Body, kThreads>);
  } else if constexpr (requires { Body::kTerms; }) {
    return reinterpret_cast<const void*>(histogram_loop<Body>);
  } else {
    return reinterpret_cast<const void*>(map_loop<Body>);
  }
}

}  // namespace wavefold::engine::cuda

#define WAVEFOLD_COMPILE_LOOP(Body) template const void* wavefold::engine::cuda::loop_kernel<Body>(bool)
