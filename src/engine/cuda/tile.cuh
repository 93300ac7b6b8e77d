#pragma once

// A block transforms a tile of lines in shared memory. Neighbouring threads work on neighbouring lines, so
// they share twiddles and do not meet in a bank. Each stage is one DFT in registers per thread.

#include "engine/cuda/menu.hpp"
#include "engine/cuda/passes.hpp"
#include "engine/cuda/runs.cuh"
#include "engine/lengths.hpp"

namespace wavefold::engine::cuda {

/// A tile of `Lines` lines of length R0 R1 R2, with `Workers` threads on each. Unused radices are 1.
template <int Lines, int Workers, int Registers, int R0, int R1, int R2>
struct Tile {
  static constexpr int kLength = R0 * R1 * R2;
  static constexpr int kLines = Lines;
  static constexpr int kThreads = round_up(Lines * Workers, 32);
  static constexpr int kRegisters = Registers;  ///< Per thread, at most.
  static constexpr int kLast = int{R1 > 1} + int{R2 > 1};
  static constexpr Radices kRadices{.count = kLast + 1, .radix = {R0, R1, R2}};

  template <int Stage>
  static constexpr int kRadix = Stage == 0 ? R0 : (Stage == 1 ? R1 : R2);
  /// The distance between a butterfly's elements.
  template <int Stage>
  static constexpr int kStride = Stage == 0 ? R1 * R2 : (Stage == 1 ? R2 : 1);
};

__device__ __forceinline__ Value* shared_tile() {
  extern __shared__ float4 dynamic_shared[];
  return reinterpret_cast<Value*>(dynamic_shared);
}

/// For a `Kernel` that `starts_early`: waits for the one before it, and lets the next one start.
__device__ __forceinline__ void follow_last_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

template <class T>
__device__ __forceinline__ int line_of_thread() {
  return static_cast<int>(threadIdx.x % T::kLines);
}

__device__ __forceinline__ void prefetch(const void* line) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(line));
}

/// The block asks the L2 cache for `count` elements, and does not wait for them.
template <class T, class Element>
__device__ __forceinline__ void prefetch(const Element* first, int count) {
  constexpr int kCacheLine = 128 / sizeof(Element);
#pragma unroll 1
  for (int i = static_cast<int>(threadIdx.x) * kCacheLine; i < count; i += T::kThreads * kCacheLine)
    prefetch(first + i);
}

/// Multiplies a butterfly by its paired twiddles, of which `place_of(i)` has those of elements 2 i and 2 i
/// + 1.
template <bool Inverse, int Radix, class PlaceOf>
__device__ __forceinline__ void twiddle(Value (&v)[Radix], const PlaceOf& place_of) {
  unroll<(Radix + 1) / 2>([&](auto pair) {
    constexpr int kEven = 2 * decltype(pair)::value;
    const float4 both = __ldg(place_of(pair));
    if constexpr (kEven > 0) v[kEven] = multiply<Inverse>(v[kEven], Value{both.x, both.y});
    if constexpr (kEven + 1 < Radix) v[kEven + 1] = multiply<Inverse>(v[kEven + 1], Value{both.z, both.w});
  });
}

/// The elements `first + r Stride` of a line, for r below `Radix`.
template <int Radix, int Stride>
struct Butterfly {
  static constexpr int kRadix = Radix;
  static constexpr int kStride = Stride;
  int index;  ///< Among those of its stage.
  int first;
  const float4* twiddles;

  template <bool Inverse>
  __device__ __forceinline__ void turn(Value (&v)[Radix]) const {
    if constexpr (Stride > 1) twiddle<Inverse>(v, [&](int pair) { return twiddles + pair * Stride; });
  }
  template <bool Inverse>
  __device__ __forceinline__ void transform(Value (&v)[Radix]) const {
    if constexpr (!Inverse) dft<false>(v);
    turn<Inverse>(v);
    if constexpr (Inverse) dft<true>(v);
  }
};

/// Calls `body(butterfly, registers)` for this thread's share of a stage.
template <class T, int Stage, class Body>
__device__ __forceinline__ void for_butterflies(const Value* twiddles, const Body& body) {
  constexpr int kRadix = T::template kRadix<Stage>;
  constexpr int kStride = T::template kStride<Stage>;
  constexpr unsigned kCount = T::kLength / kRadix;
  constexpr unsigned kWorkers = T::kThreads / T::kLines;
  const auto* table = reinterpret_cast<const float4*>(twiddles) +
                      (Stage == 0 ? 0 : ceil_div(T::template kRadix<0>, 2) * T::template kStride<0>);
#pragma unroll 1
  for (unsigned index = threadIdx.x / T::kLines; index < kCount; index += kWorkers) {
    const int j = static_cast<int>(index % kStride);
    const int first = static_cast<int>(index / kStride) * kStride * kRadix + j;
    Value v[kRadix];
    body(Butterfly<kRadix, kStride>{static_cast<int>(index), first, table + j}, v);
    if constexpr (kCount <= kWorkers) break;
  }
}

/// One stage from `source` to `target`, which have `load(butterfly, v)` and `store(butterfly, v)`.
template <class T, int Stage, bool Inverse, class Source, class Target>
__device__ __forceinline__ void run_stage(const Value* twiddles, const Source& source, const Target& target) {
  for_butterflies<T, Stage>(twiddles, [&](auto butterfly, auto& v) {
    source.load(butterfly, v);
    butterfly.template transform<Inverse>(v);
    target.store(butterfly, v);
  });
}

/// Calls `add(std::integral_constant<int, length>)` for the lengths of one part of the menu.
template <int Part, class Add>
void for_menu_part(const Add& add) {
  [&]<std::size_t... Index>(std::index_sequence<Index...>) {
    (add(std::integral_constant<int, kFusedLengths[Index * kMenuParts + Part]>{}), ...);
  }(std::make_index_sequence<(kFusedLengths.size() - Part + kMenuParts - 1) / kMenuParts>{});
}

/// `Shared` is the tile's layout in shared memory.
template <class T, class Shared, class... Arguments>
TileKernel describe(void (*function)(Arguments...)) {
  return {.kernel = {reinterpret_cast<const void*>(function), T::kThreads,
                     Shared::kValues * int{sizeof(Value)}, true},
          .length = T::kLength,
          .lines = T::kLines,
          .all_shared_bytes = Shared::kAllBytes,
          .radices = T::kRadices};
}

}  // namespace wavefold::engine::cuda
