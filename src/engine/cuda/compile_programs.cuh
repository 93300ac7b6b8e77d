#pragma once

// Builds programs (see "engine/team.hpp") into kernels. A field's programs.cu includes this and says
// WAVEFOLD_COMPILE_PROGRAM(name) for each.

#include <cuda_pipeline_primitives.h>

#include "engine/cuda/team_tiles.cuh"
#include "engine/queue.hpp"

namespace wavefold::engine::cuda {

struct TeamSite : SiteBase<TeamSite, float> {
  float* sums;

  WAVEFOLD_INLINE TeamSite(int row, int column, float* totals) : SiteBase(row, column), sums(totals) {}
  WAVEFOLD_INLINE float columns() const { return static_cast<float>(x); }
  template <class AnyPlane>
  WAVEFOLD_INLINE auto load(AnyPlane plane, int row) const {
    return value_at(plane, row, x);
  }
  template <class AnyPlane, class Value>
  WAVEFOLD_INLINE void store(AnyPlane plane, int row, Value value) const {
    value_at(plane, row, x) = value;
  }
  WAVEFOLD_INLINE void add(int slot, float value) const { sums[slot] += value; }
};

template <Near Where>
class Team {
 public:
  static constexpr bool kShared = Where != Near::global;

  __device__ explicit Team(const TeamMemory& memory) : memory_(memory) {}

  __device__ Plane operator[](Slot slot) const {
    if constexpr (Where == Near::tight) return {shared_planes + slot.tight_offset, slot.pitch};
    return {(kShared ? shared_planes : global() + memory_.near_at) + slot.offset, slot.pitch};
  }
  __device__ Plane operator[](Spare<Slot> slot) const {
    if constexpr (Where != Near::tight) return (*this)[slot.place];
    return {global() + memory_.near_at + slot.place.tight_offset, slot.place.pitch};
  }
  __device__ Plane operator[](FarSlot slot) const { return {global() + slot.offset, slot.pitch}; }
  __device__ ComplexPlane operator[](ComplexSlot slot) const {
    return interleaved((*this)[slot.re].data, slot.re.pitch);
  }
  __device__ ComplexPlane operator[](Spare<ComplexSlot> slot) const {
    return interleaved((*this)[Spare<Slot>{slot.place.re}].data, slot.place.re.pitch);
  }
  __device__ auto operator[](LineSlot slot) const {
    struct Frequencies {
      int length;
      const int* position;
    };
    return Frequencies{line(slot).length, line(slot).template table<int>(line(slot).positions)};
  }
  __device__ static bool leads() { return threadIdx.x == 0; }

  template <class Body>
  __device__ __forceinline__ void each(Pair size, const Body& body) const {
    share_out(size, [&](int y, int x) { body(TeamSite(y, x, nullptr)); });
    __syncthreads();
  }

  template <int Count, class Body>
  __device__ __forceinline__ std::array<float, Count> sum(Pair size, const Body& body) const {
    std::array<float, Count> sums{};
    share_out(size, [&](int y, int x) { body(TeamSite(y, x, sums.data())); });
    return reduce(sums, {}, [](std::array<float, Count>& own, int distance) {
      unroll<Count>([&](auto slot) { own[slot] += __shfl_xor_sync(kWholeWarp, own[slot], distance); });
    });
  }

  template <class Body>
  __device__ __forceinline__ void each_index(int count, const Body& body) const {
#pragma unroll 1
    for (int i = static_cast<int>(threadIdx.x); i < count; i += static_cast<int>(blockDim.x)) body(i);
    __syncthreads();
  }

  template <class AnyPlane>
  __device__ __forceinline__ void start_fetch(AnyPlane to, AnyPlane from, Pair size) const {
    share_out(size, [&](int y, int x) {
      auto& near = value_at(to, y, x);
      if constexpr (kShared) {
        __pipeline_memcpy_async(&near, &value_at(from, y, x), sizeof near);
      } else {
        near = value_at(from, y, x);
      }
    });
  }

  template <class AnyPlane>
  __device__ __forceinline__ void fetch(AnyPlane to, AnyPlane from, Pair size) const {
    start_fetch(to, from, size);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
  }

  __device__ __forceinline__ Largest argmax(Plane plane, Pair size) const {
    struct Entry {
      float value;
      int index;
    };
    const Entry nothing{.value = -INFINITY, .index = 0};
    const auto keep_better = [](Entry& own, Entry other) {
      if (other.value > own.value || (other.value == own.value && other.index < own.index)) own = other;
    };
    Entry best = nothing;
    share_out(size,
              [&](int y, int x) { keep_better(best, {.value = plane(y, x), .index = y * size.col + x}); });
    best = reduce(best, nothing, [&](Entry& own, int distance) {
      keep_better(own, {.value = __shfl_xor_sync(kWholeWarp, own.value, distance),
                        .index = __shfl_xor_sync(kWholeWarp, own.index, distance)});
    });
    return {.value = best.value, .at = {best.index / size.col, best.index % size.col}};
  }

  __device__ __forceinline__ void transform(const Transform& pass) const {
    auto* scratch = reinterpret_cast<Complex<float>*>(global() + memory_.scratch_at);
    if constexpr (Where == Near::roomy) {
      run_transform<true>(pass, line(pass.line), scratch);
    } else if constexpr (Where == Near::tight) {
      // A spare plane is read where it lies, but written as a copy of the other one.
      if (__isShared(pass.from.re.data) == 0)
        return run_transform<true, false>(pass, line(pass.line), scratch);
      Transform near = pass;
      if (__isShared(pass.to.re.data) == 0) near.to = pass.from;
      run_transform<true>(near, line(pass.line), scratch);
      if (__isShared(pass.to.re.data) == 0)
        return_lines(near.to, pass.to, {line(pass.line).length, pass.count});
    } else {
      run_tiled_transform(pass, line(pass.line), scratch, memory_.shared_floats);
    }
  }

 private:
  static constexpr unsigned kWarp = 32;
  static constexpr unsigned kWholeWarp = 0xFFFFFFFF;

  __device__ float* global() const { return memory_.global + blockIdx.x * memory_.floats; }

  __device__ const TeamLine& line(LineSlot slot) const {
    const float* tables = kShared ? shared_planes + memory_.shared_floats : memory_.tables;
    return *reinterpret_cast<const TeamLine*>(tables + memory_.line_at[slot.index]);
  }

  /// Gives every thread the same bits. `merge(own, distance)` takes in the value of the lane at `distance`.
  template <class T, class Merge>
  __device__ __forceinline__ static T reduce(T own, T neutral, const Merge& merge) {
    static_assert(sizeof(T) <= sizeof(Partial));
    const auto across_warp = [&] { unroll<5>([&](auto bit) { merge(own, 1 << bit); }); };
    T* of_warps = reinterpret_cast<T*>(partials());
    const unsigned lane = threadIdx.x % kWarp;
    across_warp();
    if (lane == 0) of_warps[threadIdx.x / kWarp] = own;
    __syncthreads();
    T& total = *reinterpret_cast<T*>(partials() + kTeamThreads / kWarp);
    if (threadIdx.x < kWarp) {
      own = lane < blockDim.x / kWarp ? of_warps[lane] : neutral;
      across_warp();
      if (lane == 0) total = own;
    }
    __syncthreads();
    return total;
  }

  using Partial = float[9];
  __device__ static Partial* partials() {
    __shared__ Partial of_warps[kTeamThreads / kWarp + 1];  // and their total
    return of_warps;
  }

  const TeamMemory& memory_;
};

template <class Program, Near Where>
__global__ void __launch_bounds__(kTeamThreads, 1)
    run_teams(const __grid_constant__ Program program, const __grid_constant__ TeamMemory memory, int count) {
  const Team<Where> team(memory);
  if constexpr (Team<Where>::kShared) {
    team.each_index(memory.table_floats,
                    [&](int i) { shared_planes[memory.shared_floats + i] = memory.tables[i]; });
  }
  for (int index = static_cast<int>(blockIdx.x); index < count; index += static_cast<int>(gridDim.x)) {
    program.run(team, index);
    __syncthreads();
  }
}

template <class Program>
const void* program_kernel(Near near) {
  if constexpr (requires { Program::kHasSpares; }) {
    if (near == Near::tight) return reinterpret_cast<const void*>(run_teams<Program, Near::tight>);
  }
  if (near == Near::tight) return nullptr;
  return reinterpret_cast<const void*>(near == Near::roomy ? run_teams<Program, Near::roomy>
                                                           : run_teams<Program, Near::global>);
}

}  // namespace wavefold::engine::cuda

#define WAVEFOLD_COMPILE_PROGRAM(Program) \
  template const void* wavefold::engine::cuda::program_kernel<Program>(wavefold::engine::cuda::Near)
