#pragma once

// The values that steps and programs compute with on the CPU.

#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "engine/cpu/simd.hpp"

namespace wavefold::engine::cpu {
namespace {

/// Compilers make many instructions of the portable form for wide vectors.
template <class Lanes>
WAVEFOLD_INLINE bool any_lane_less(Lanes a, Lanes b) {
#ifdef __AVX2__
  if constexpr (sizeof a == sizeof(__m512)) return _mm512_cmplt_ps_mask(a, b) != 0;
  if constexpr (sizeof a == sizeof(__m256)) return _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_LT_OS)) != 0;
#endif
  std::uint64_t any = 0;
  for (const std::uint64_t two : __builtin_bit_cast(std::array<std::uint64_t, sizeof a / 8>, a < b))
    any |= two;
  return any != 0;
}

struct Pack {
  Vector lanes;

  Pack() = default;
  WAVEFOLD_INLINE Pack(Vector vector) : lanes(vector) {}
  WAVEFOLD_INLINE Pack(float all) : lanes(all - Vector{}) {}

  friend WAVEFOLD_INLINE Pack operator+(Pack a, Pack b) { return a.lanes + b.lanes; }
  friend WAVEFOLD_INLINE Pack operator-(Pack a, Pack b) { return a.lanes - b.lanes; }
  friend WAVEFOLD_INLINE Pack operator*(Pack a, Pack b) { return a.lanes * b.lanes; }
  friend WAVEFOLD_INLINE Pack operator/(Pack a, Pack b) { return a.lanes / b.lanes; }
  friend WAVEFOLD_INLINE Pack max(Pack a, Pack b) { return a.lanes > b.lanes ? a.lanes : b.lanes; }
  friend WAVEFOLD_INLINE Pack if_less(Pack a, Pack b, Pack then, Pack otherwise) {
    return a.lanes < b.lanes ? then.lanes : otherwise.lanes;
  }
  friend WAVEFOLD_INLINE bool any_less(Pack a, Pack b) { return any_lane_less(a.lanes, b.lanes); }
  friend WAVEFOLD_INLINE Pack if_finite(Pack a, Pack then, Pack otherwise) {
    return a.lanes * 0.0F == 0.0F ? then.lanes : otherwise.lanes;
  }
  friend WAVEFOLD_INLINE Pack if_nan(Pack a, Pack then, Pack otherwise) {
    return a.lanes <= __builtin_inff() ? otherwise.lanes : then.lanes;
  }
  friend WAVEFOLD_INLINE Pack sqrt(Pack a) {
    Vector roots{};
    unroll<kLanes>([&](auto i) { roots[int{i}] = __builtin_sqrtf(a.lanes[int{i}]); });
    return roots;
  }
  friend WAVEFOLD_INLINE Pack rsqrt(Pack a) { return 1.0F / sqrt(a); }
  /// For positive normal a = 2^e m with m in [sqrt(1/2), sqrt 2): e ln 2 + 2 atanh((m - 1) / (m + 1)).
  friend WAVEFOLD_INLINE Pack log(Pack a) {
    constexpr int kRootHalfBits = 0x3F3504F3;
    const auto bits = __builtin_bit_cast(IntVector, a.lanes);
    const IntVector exponent = (bits - kRootHalfBits) >> 23;
    const auto m = __builtin_bit_cast(Vector, bits - exponent * (1 << 23));
    const Vector t = (m - 1) / (m + 1);
    const Vector s = t * t;
    const Vector atanh = t + t * s * (1.0F / 3 + s * (1.0F / 5 + s * (1.0F / 7 + s * (1.0F / 9))));
    return __builtin_convertvector(exponent, Vector) * std::numbers::ln2_v<float> + 2 * atanh;
  }
};

WAVEFOLD_INLINE Vector lane_numbers() {
  Vector numbers{};
  unroll<kLanes>([&](auto i) { numbers[int{i}] = i; });
  return numbers;
}

}  // namespace
}  // namespace wavefold::engine::cpu
