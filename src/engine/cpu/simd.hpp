#pragma once

// Vectors of the instruction set WAVEFOLD_ISA, which the build sets for each compilation of a file.
// Everything here is local to that compilation, so the linker cannot mix the sets up.

#include <utility>

#include "engine/cpu/passes.hpp"

namespace wavefold::engine::cpu {
namespace {

inline constexpr Isa kIsa = Isa::WAVEFOLD_ISA;
inline constexpr int kLanes = lanes_of(kIsa);
inline constexpr int kStripWidth = 2 * kLanes;
using Vector = float __attribute__((vector_size(4 * kLanes)));
using IntVector = int __attribute__((vector_size(4 * kLanes)));

/// Lane i of the result is lane `Pick::lane(i)` of a followed by b.
template <class Pick, int... Lane>
WAVEFOLD_INLINE Vector shuffle(Vector a, Vector b, std::integer_sequence<int, Lane...> /*lanes*/) {
  return __builtin_shufflevector(a, b, Pick::lane(Lane)...);
}
template <class Pick>
WAVEFOLD_INLINE Vector shuffle(Vector a, Vector b) {
  return shuffle<Pick>(a, b, std::make_integer_sequence<int, kLanes>{});
}

/// The lanes from `First` on.
template <int First>
struct Slide {
  static constexpr int lane(int i) { return First + i; }
};

/// The even (or odd) runs of `Run` lanes of a and b, in turn.
template <int Run, bool Odd>
struct Interleave {
  static constexpr int lane(int i) { return (i & ~Run) + (Odd ? Run : 0) + ((i & Run) != 0 ? kLanes : 0); }
};

/// Within each four lanes, the low (or high) two of a and b in turn: one instruction, unlike `Interleave<1>`.
template <bool High>
struct Unpack {
  static constexpr int lane(int i) { return (i & ~3) + (High ? 2 : 0) + (i & 3) / 2 + (i & 1) * kLanes; }
};

template <int Run>
WAVEFOLD_INLINE void exchange_runs(Vector (&v)[kLanes]) {
  if constexpr (Run < kLanes) {
    unroll<kLanes>([&](auto i) {
      if constexpr ((i & Run) == 0) {
        const Vector a = v[i];
        v[i] = shuffle<Interleave<Run, false>>(a, v[i + Run]);
        v[i + Run] = shuffle<Interleave<Run, true>>(a, v[i + Run]);
      }
    });
    exchange_runs<2 * Run>(v);
  }
}

WAVEFOLD_INLINE void transpose(Vector (&v)[kLanes]) {
  unroll<kLanes / 4>([&](auto group) {
    Vector* four = v + 4 * group;
    const Vector low01 = shuffle<Unpack<false>>(four[0], four[1]);
    const Vector high01 = shuffle<Unpack<true>>(four[0], four[1]);
    const Vector low23 = shuffle<Unpack<false>>(four[2], four[3]);
    const Vector high23 = shuffle<Unpack<true>>(four[2], four[3]);
    four[0] = shuffle<Interleave<2, false>>(low01, low23);
    four[1] = shuffle<Interleave<2, true>>(low01, low23);
    four[2] = shuffle<Interleave<2, false>>(high01, high23);
    four[3] = shuffle<Interleave<2, true>>(high01, high23);
  });
  exchange_runs<4>(v);
}

}  // namespace
}  // namespace wavefold::engine::cpu
