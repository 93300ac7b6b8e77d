#pragma once

// Runs of complex values in registers: moving them, and choosing their length at run time.

#include <cstdint>

#include "engine/butterfly.hpp"

namespace wavefold::engine::cuda {

/// Adjacent values; an even number of them moves 16 bytes at a time.
template <int Count>
__device__ __forceinline__ void load_run(const Complex<float>* from, Complex<float> (&to)[Count]) {
  if constexpr (Count % 2 == 0) {
#pragma unroll
    for (int i = 0; i < Count; i += 2) {
      const float4 pair = *reinterpret_cast<const float4*>(from + i);
      to[i] = Complex<float>{pair.x, pair.y};
      to[i + 1] = Complex<float>{pair.z, pair.w};
    }
  } else {
#pragma unroll
    for (int i = 0; i < Count; ++i) to[i] = from[i];
  }
}

template <int Count>
__device__ __forceinline__ void store_run(const Complex<float> (&from)[Count], Complex<float>* to) {
  if constexpr (Count % 2 == 0) {
#pragma unroll
    for (int i = 0; i < Count; i += 2) {
      *reinterpret_cast<float4*>(to + i) = {from[i].re, from[i].im, from[i + 1].re, from[i + 1].im};
    }
  } else {
#pragma unroll
    for (int i = 0; i < Count; ++i) to[i] = from[i];
  }
}

/// Values that lie `leap` bytes apart. Each address takes one instruction; an index or a `mad.wide` takes
/// three.
template <class T>
struct GlobalRun {
  T* first;
  int leap;

  __device__ __forceinline__ T& operator[](int index) const {
    T* address = nullptr;
    asm("{ .reg .b64 offset; mul.wide.u32 offset, %1, %2; add.s64 %0, offset, %3; }"
        : "=l"(address)
        : "r"(leap), "r"(index), "l"(first));
    __builtin_assume(__isGlobal(address) != 0);
    return *address;
  }
};

struct SharedRun {
  Complex<float>* first;
  int leap;

  __device__ __forceinline__ Complex<float>& operator[](int index) const {
    return *reinterpret_cast<Complex<float>*>(reinterpret_cast<char*>(first) + index * leap);
  }
};

/// `value`, in a form that seems to depend on a loop's counter. The compiler would else work out all of a
/// butterfly's offsets before that loop, which has one or two rounds, and then spill them.
__device__ __forceinline__ int afresh(int value, int counter) { return value + (counter >> 30); }

/// Calls `action(std::integral_constant<int, radix>)` for a radix from `Least` to `Most`.
template <int Least, int Most, class Action>
__device__ __forceinline__ void with_radix(int radix, const Action& action) {
  if constexpr (constexpr int kMiddle = (Least + Most) / 2; Least == Most) {
    action(std::integral_constant<int, Least>{});
  } else if (radix <= kMiddle) {
    with_radix<Least, kMiddle>(radix, action);
  } else {
    with_radix<kMiddle + 1, Most>(radix, action);
  }
}

}  // namespace wavefold::engine::cuda
