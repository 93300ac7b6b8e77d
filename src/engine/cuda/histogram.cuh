#pragma once

// A block's part of a histogram (see "engine/loop.hpp").

#include "engine/loop.hpp"

namespace wavefold::engine::cuda {

/// Leaves the sum over each run of lanes with one bin in the run's first lane, and says which those are.
template <int Count>
__device__ __forceinline__ bool sum_runs(Terms<Count>& terms, int bin) {
  const unsigned lane = threadIdx.x % 32;
  const bool starts_run = __shfl_up_sync(~0U, bin, 1) != bin || lane == 0;
  const unsigned later_starts = __ballot_sync(~0U, starts_run) >> lane >> 1;
  const int rest = later_starts != 0 ? __ffs(later_starts) - 1 : 31 - lane;
  for (int distance = 1; __any_sync(~0U, distance <= rest); distance *= 2) {
#pragma unroll
    for (float& value : terms.value) {
      const float further = __shfl_down_sync(~0U, value, distance);
      if (distance <= rest) value += further;
    }
  }
  return starts_run;
}

/// The first `warps` warps have sums of their own in shared memory, so the order of each sum is fixed.
template <class Real, int Count>
struct WarpSums {
  Real* sums;  ///< [warp][term][bin]
  int warps;
  int bins;

  __device__ __forceinline__ void clear() const {
    for (int i = threadIdx.x; i < warps * Count * bins; i += blockDim.x) sums[i] = 0;
    __syncthreads();
  }

  /// This warp adds a line along which the bins do not fall.
  template <class BinOf, class TermsOf>
  __device__ __forceinline__ void add_line(int length, const BinOf& bin_of, const TermsOf& terms_of) const {
    const int lane = threadIdx.x % 32;
    Real* const own = sums + threadIdx.x / 32 * Count * bins;
    for (int i = lane, last_bin = 0; last_bin < bins; i += 32) {
      const int bin = i < length ? bin_of(i) : bins;
      const bool counts = bin >= 0 && bin < bins;
      Terms<Count> terms = counts ? terms_of(i) : Terms<Count>{};
      __syncwarp();
      if (sum_runs(terms, counts ? bin : -1 - lane) && counts)
        unroll<Count>([&](auto term) { own[term * bins + bin] += terms.value[term]; });
      last_bin = __shfl_sync(~0U, bin, 31);
    }
  }

  /// As the part `blockIdx.y`.
  __device__ __forceinline__ void store(BinParts parts, int item, int first_bin) const {
    __syncthreads();
    for (int i = threadIdx.x; i < Count * bins; i += blockDim.x) {
      double total = 0;
      for (int warp = 0; warp < warps; ++warp) total += sums[(warp * Count + i % Count) * bins + i / Count];
      parts.at<Count>(item, first_bin + i / Count, blockIdx.y).sum[i % Count] = total;
    }
  }
};

}  // namespace wavefold::engine::cuda
