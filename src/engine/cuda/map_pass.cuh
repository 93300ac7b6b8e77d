#pragma once

#include "engine/cuda/site.cuh"

namespace wavefold::engine::cuda {

/// cuFFT's rows are aligned to 8 bytes only, so `values` move in pairs.
template <class Step>
__device__ __forceinline__ void map_pack(const MapPass& pass, const Step& step, const Site& site) {
  auto* const pairs = reinterpret_cast<float2*>(
      pass.values + (std::int64_t{site.z} * pass.rows + site.y) * pass.pitch + site.x);
  const bool has_second_pair = site.x + 2 < pass.pitch;
  Pack value = 0.0F;
  if (site.z < pass.region.z && site.y < pass.region.y && site.x < pass.region.x) {
    if (pass.reads_values) {
      const float2 first = pairs[0];
      const float2 second = has_second_pair ? pairs[1] : float2{};
      value = Pack(float4{first.x, first.y, second.x, second.y});
    }
    value = site.inside(run_step(step, site, value));
  }
  if (pass.writes_values) {
    pairs[0] = {value.lane[0], value.lane[1]};
    if (has_second_pair) pairs[1] = {value.lane[2], value.lane[3]};
  }
}

/// Block (i, j) takes the i-th patch of the j-th run of planes, so that a step finds its neighbours in the L1
/// cache. Each step has a kernel of its own, and so only the registers that it needs.
template <class Steps, std::size_t Index>
__global__ __launch_bounds__(MapPass::kThreads) void map_pass(const MapPass pass, const Steps steps) {
  using Step = std::variant_alternative_t<Index, Steps>;
  constexpr unsigned kAlongX = MapPass::kPatch.x / Pack::kWidth;
  const unsigned across = ceil_div(pass.extent.x, MapPass::kPatch.x);
  const auto x =
      static_cast<int>(blockIdx.x % across * MapPass::kPatch.x + threadIdx.x % kAlongX * Pack::kWidth);
  const auto y = static_cast<int>(blockIdx.x / across * MapPass::kPatch.y + threadIdx.x / kAlongX);
  const int first = blockIdx.y * pass.planes;
  const int end = x < pass.extent.x && y < pass.extent.y ? min(first + pass.planes, pass.extent.z) : 0;
  ThreadSums sums = {};
  if (steps.index() != Index) return;
  const Step& step = *std::get_if<Index>(&steps);
  const auto site = [&](int z) { return Site{z, y, x, pass.region.x, sums}; };
  [[maybe_unused]] Pack handed = 0.0F;
  if constexpr (WalkingStep<Step, Site>) {
    if (first < end) handed = step.enter(site(first));
  }
#pragma unroll 1
  for (int z = first; z < end; ++z) {
    if constexpr (WalkingStep<Step, Site>) {
      handed = step.walk(site(z), handed);
    } else if constexpr (Step::kUse == StepUse::fused) {
      map_pack(pass, step, site(z));
    } else {
      run_step(step, site(z), Pack(0.0F));
    }
  }
  if (pass.block_sums == nullptr) return;
  double totals[kSumSlots];
  for (int slot = 0; slot < kSumSlots; ++slot) totals[slot] = sums[slot];
  add_block_sums(totals, pass.block_sums[blockIdx.y * gridDim.x + blockIdx.x]);
}

}  // namespace wavefold::engine::cuda
