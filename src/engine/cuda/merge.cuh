#pragma once

// Merging the states of a reduction (see "engine/loop.hpp") in a fixed order.

#include <cstring>

namespace wavefold::engine::cuda {

/// Leaves the merged states of the warp's first `lanes` lanes in its first.
template <class State>
__device__ __forceinline__ void merge_across_warp(State& state, int lanes) {
  static_assert(sizeof(State) % sizeof(int) == 0);
#pragma unroll 1
  for (int distance = lanes / 2; distance > 0; distance /= 2) {
    int words[sizeof(State) / sizeof(int)];
    std::memcpy(words, &state, sizeof state);
#pragma unroll
    for (int& word : words) word = __shfl_down_sync(~0U, word, distance);
    State other;
    std::memcpy(&other, words, sizeof other);
    state.merge(other);
  }
}

/// Leaves the merged states of the block in its first thread.
template <int MostThreads, class State>
__device__ __forceinline__ void merge_across_block(State& state) {
  __shared__ State of_warps[MostThreads / 32];
  merge_across_warp(state, 32);
  if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = state;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  state = threadIdx.x < blockDim.x / 32 ? of_warps[threadIdx.x] : State{};
  merge_across_warp(state, MostThreads / 32);
}

}  // namespace wavefold::engine::cuda
