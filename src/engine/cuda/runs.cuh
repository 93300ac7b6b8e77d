#pragma once

// Moving runs of complex values between memory and registers.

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

}  // namespace wavefold::engine::cuda
