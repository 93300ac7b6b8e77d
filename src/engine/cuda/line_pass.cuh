#pragma once

// A pass along lines of any length with small factors, from natural order to natural order. The first stage
// takes its values from a source and the last gives them to a target, both straight from registers.
// Neighbouring threads take the same butterfly of neighbouring lines, except where they load rows.

#include "engine/cuda/line_pass.hpp"
#include "engine/cuda/tile.cuh"

namespace wavefold::engine::cuda {

/// An element of the tile's first line. Those of the other lines follow it.
__device__ __forceinline__ Value* place_of(const LinePass& pass, int element) {
  const auto part = static_cast<int>(__umulhi(element, pass.line.stages[0].reciprocal));
  return shared_tile() + (element * pass.pitch + pass.pad * part);
}

/// This thread's line of the tile in shared memory. Runs of 2^`run_bits` threads share a line.
struct TileLine {
  const LinePass& pass;
  int index;
  int worker;

  __device__ explicit TileLine(const LinePass& pass, int run_bits = 0) : pass(pass) {
    const auto thread = static_cast<int>(threadIdx.x);
    index = (thread >> run_bits) & ((1 << pass.tile_bits) - 1);
    worker = (thread >> (run_bits + pass.tile_bits) << run_bits) + (thread & ((1 << run_bits) - 1));
  }

  __device__ __forceinline__ Value& operator[](int element) const { return place_of(pass, element)[index]; }

  /// Calls `visit(i)` for this thread's share of the indices below `end`.
  template <class Visit>
  __device__ __forceinline__ void share(int end, const Visit& visit) const {
#pragma unroll 1
    for (int i = worker; i < end; i += static_cast<int>(blockDim.x) >> pass.tile_bits) visit(i);
    __syncwarp();  // see `share_out`
  }
};

/// The elements of a line that are wanted: those below `low`, and those from `high` on.
struct WantedElements {
  int low;
  int high;

  __device__ WantedElements(const LinePass& pass, int line, int items)
      : low(pass.end.row), high(pass.line.length) {
    if (line >= pass.end.col) low = 0;
    if (low == 0 || pass.band > 1) return;
    const auto frequency = [](int index, int length, float step) {
      return static_cast<float>(signed_index(index, length)) * step;
    };
    const float fy = frequency(line / items / pass.band_columns, pass.extent.y, pass.band_steps.row);
    const float fx = frequency(line / items % pass.band_columns, pass.extent.x, pass.band_steps.col);
    const float rest = pass.band * pass.band - fy * fy - fx * fx;
    low = rest < 0 ? 0 : static_cast<int>(sqrtf(rest) * static_cast<float>(high)) + 2;
    high -= max(low - 1, 0);
  }
  [[nodiscard]] __device__ bool has(int element) const {
    return static_cast<unsigned>(element - low) >= static_cast<unsigned>(max(high - low, 0));
  }
};

template <int Radix, class Source>
__device__ __forceinline__ void load_stage(const LinePass& pass, TileLine tile, const Source& source) {
  const int count = static_cast<int>(static_cast<unsigned>(pass.line.length) / Radix);
  tile.share(count, [&](int k) {
    const SharedRun places{&tile[pass.line.starts[k]], afresh(pass.tile_bytes(), k)};
    const auto load = source(k, afresh(count, k));
    Value v[Radix];
    unroll<Radix>([&](auto r) { v[r] = load(r); });
    unroll<Radix>([&](auto r) { v[r].im *= pass.sign_in; });
    dft<true>(v);
    unroll<Radix>([&](auto r) { places[r] = v[r]; });
  });
}

template <int Radix>
__device__ __forceinline__ void twiddle_and_transform(Value (&v)[Radix], const LineStages::Stage& stage,
                                                      int butterfly) {
  const GlobalRun<const float4> twiddles{reinterpret_cast<const float4*>(stage.twiddles) + butterfly,
                                         afresh(stage.stride * int{sizeof(float4)}, butterfly)};
  twiddle<true>(v, [&](int pair) { return &twiddles[pair]; });
  dft<true>(v);
}

template <int Radix>
__device__ __forceinline__ void middle_stage(const LinePass& pass, LineStages::Stage stage, TileLine tile) {
  tile.share(static_cast<int>(static_cast<unsigned>(pass.line.length) / Radix), [&](int index) {
    const auto block = static_cast<int>(__umulhi(index, stage.reciprocal));
    const int butterfly = index - block * stage.stride;
    const SharedRun places{&tile[block * stage.stride * Radix + butterfly],
                           afresh(stage.stride * pass.tile_bytes(), index)};
    Value v[Radix];
    unroll<Radix>([&](auto r) { v[r] = places[r]; });
    twiddle_and_transform(v, stage, butterfly);
    unroll<Radix>([&](auto r) { places[r] = v[r]; });
  });
}

template <int Radix, class Target>
__device__ __forceinline__ void store_stage(const LinePass& pass, TileLine tile, const Target& target) {
  const LineStages::Stage& stage = pass.line.stages[0];
  tile.share(stage.stride, [&](int butterfly) {
    const SharedRun places{
        shared_tile() + butterfly * pass.pitch + tile.index,
        afresh(stage.stride * pass.tile_bytes() + pass.pad * int{sizeof(Value)}, butterfly)};
    Value v[Radix];
    unroll<Radix>([&](auto r) { v[r] = places[r]; });
    twiddle_and_transform(v, stage, butterfly);
    const auto store = target(butterfly, afresh(stage.stride, butterfly), places);
    unroll<Radix>([&](auto r) { store(r, Value{v[r].re, v[r].im * pass.sign_out}); });
  });
}

/// `Source` and `Target` are those of "engine/cuda/line_ends.cuh".
template <class Source, class Target, class Body>
__global__ __launch_bounds__(kLineThreads, 1) void line_pass(const __grid_constant__ LinePass pass,
                                                             const __grid_constant__ Body body) {
  const LineStages& stages = pass.line;
  const TileLine tile(pass);
  const auto run = static_cast<int>(pass.runs_backward ? gridDim.y - 1 - blockIdx.y : blockIdx.y);
  const int start = pass.first.col + run * (pass.lines_per_block - Target::kReach);
  const int end = Target::kTakesTurns ? pass.end.col : min(start + pass.lines_per_block, pass.end.col);
  Target target{pass};
  target.begin_block();
  follow_last_kernel();
#pragma unroll 1
  for (int first = start; first < end; first += (Target::kTakesTurns ? gridDim.y : 1) << pass.tile_bits) {
    const int line = first + tile.index;
    const WantedElements wanted(pass, line, Target::kItems);
    if (__syncthreads_or(wanted.low) == 0) continue;
    const TileLine loaded(pass, pass.load_run_bits);
    const auto source = Source::of_line(pass, body, min(first + loaded.index, end - 1));
    with_radix<1, kLargestLineRadix>(stages.stages[stages.count - 1].radix,
                                     [&](auto radix) { load_stage<radix>(pass, loaded, source); });
    __syncthreads();
#pragma unroll 1
    for (int i = stages.count - 2; i > 0; --i) {
      with_radix<2, kLargestLineRadix>(
          stages.stages[i].radix, [&](auto radix) { middle_stage<radix>(pass, stages.stages[i], tile); });
      __syncthreads();
    }
    const auto take = target.of_line(body, line, wanted);
    with_radix<1, kLargestLineRadix>(stages.stages[0].radix,
                                     [&](auto radix) { store_stage<radix>(pass, tile, take); });
    target.end_tile(body, tile, line, line - start);
  }
  target.end_block();
}

}  // namespace wavefold::engine::cuda
