#pragma once

// How a block's threads share a rectangle of work.

#include "wavefold/pair.hpp"

namespace wavefold::engine::cuda {

/// Calls `visit(y, x)` for a rectangle. Every thread of the block must call it. A thread keeps to its column,
/// so its addresses advance by constants.
template <class Visit>
__device__ __forceinline__ void share_out(Pair size, const Visit& visit) {
  // Volatile, or the compiler works out every loop's start beforehand and then runs out of registers.
  int thread = 0;
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(thread));
  const int threads = static_cast<int>(blockDim.x);
  const int width = min(size.col, threads);
  float share = 0;  // quotients this small are exact without an integer division
  asm volatile("rcp.approx.ftz.f32 %0, %1;" : "=f"(share) : "f"(static_cast<float>(width)));
  const int rows = static_cast<int>((static_cast<float>(threads) + 0.5F) * share);
  const int first_row = static_cast<int>((static_cast<float>(thread) + 0.5F) * share);
#pragma unroll 1
  for (int x = first_row < rows ? thread - first_row * width : size.col; x < size.col; x += width) {
#pragma unroll 1
    for (int y = first_row; y < size.row; y += rows) visit(y, x);
  }
  // Left to itself, nvcc 13.0 can let a warp's idle threads reach the next barrier on their own.
  __syncwarp();
}

}  // namespace wavefold::engine::cuda
