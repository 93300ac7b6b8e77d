#pragma once

// Marks for code that both the CPU and the GPU compile. It is always inlined, which also keeps a copy built
// for wide vectors from being linked into code that runs on a narrower CPU.
#ifdef __CUDACC__
#define WAVEFOLD_INLINE __host__ __device__ __forceinline__
#else
#define WAVEFOLD_INLINE __attribute__((always_inline)) inline
#endif

namespace wavefold {

template <class T>
WAVEFOLD_INLINE constexpr T ceil_div(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
WAVEFOLD_INLINE constexpr T round_up(T value, T multiple) {
  return ceil_div(value, multiple) * multiple;
}

/// `value` modulo `period`, in [0, period).
template <class T>
WAVEFOLD_INLINE constexpr T wrap(T value, T period) {
  const T remainder = value % period;
  return remainder < 0 ? remainder + period : remainder;
}

}  // namespace wavefold
