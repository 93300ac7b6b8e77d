#pragma once

#include "engine/cuda/site.cuh"

namespace wavefold::engine::cuda {

/// One row, by one warp. cuFFT's rows are aligned to 8 bytes only, so `values` move in pairs.
template <class Step>
__device__ __forceinline__ void map_row(const MapPass& pass, const Step& step, int z, int y,
                                        ThreadSums& sums) {
  float* const values = pass.values + (std::int64_t{z} * pass.rows + y) * pass.pitch;
  const bool row_inside = z < pass.region.z && y < pass.region.y;
  for (int x = static_cast<int>(threadIdx.x % 32) * Pack::kWidth; x < pass.extent.x; x += 32 * Pack::kWidth) {
    auto* const pairs = reinterpret_cast<float2*>(values + x);
    const bool has_second_pair = x + 2 < pass.pitch;
    Pack value = 0.0F;
    if (row_inside && x < pass.region.x) {
      if (pass.reads_values) {
        const float2 first = pairs[0];
        const float2 second = has_second_pair ? pairs[1] : float2{};
        value = Pack(float4{first.x, first.y, second.x, second.y});
      }
      Site site{z, y, x, pass.region.x, sums};
      value = site.inside(run_step(step, site, value));
    }
    if (pass.writes_values) {
      pairs[0] = {value.lane[0], value.lane[1]};
      if (has_second_pair) pairs[1] = {value.lane[2], value.lane[3]};
    }
  }
}

template <class Steps>
__global__ __launch_bounds__(MapPass::kThreads) void map_pass(const MapPass pass, const Steps steps) {
  double totals[kSumSlots] = {};
  const std::int64_t rows = std::int64_t{pass.extent.z} * pass.extent.y;
  const std::int64_t rows_per_round = std::int64_t{gridDim.x} * MapPass::kRowsPerBlock;
  visit_step<StepUse::map_only>(steps, [&](const auto& step) {
    for (std::int64_t row = blockIdx.x * MapPass::kRowsPerBlock + threadIdx.x / 32; row < rows;
         row += rows_per_round) {
      ThreadSums sums = {};
      map_row(pass, step, static_cast<int>(row / pass.extent.y), static_cast<int>(row % pass.extent.y), sums);
      for (int slot = 0; slot < kSumSlots; ++slot) totals[slot] += sums[slot];
    }
  });
  if (pass.block_sums != nullptr) add_block_sums(totals, pass.block_sums[blockIdx.x]);
}

}  // namespace wavefold::engine::cuda
