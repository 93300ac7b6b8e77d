#pragma once

#include <cstdint>

#include "engine/team.hpp"

namespace wavefold::engine::cuda {

inline constexpr int kTeamThreads = 512;  ///< At most. More would leave each too few registers.
/// Every radix up to this has a butterfly; a larger prime factor is summed directly.
inline constexpr int kLargestTeamRadix = 16;

/// The stages of a transform (see "engine/stages.hpp"). The last has a butterfly. Its tables follow it in
/// memory, and are named by their distance in bytes, so the whole can be copied to shared memory.
struct alignas(16) TeamLine {
  static constexpr int kMostStages = 8;
  struct alignas(16) Stage {
    int radix;
    int stride;
    unsigned reciprocal;  ///< 2^32 / stride, rounded up.
    int twiddles;         ///< For a large prime p, they are followed by exp(-2 pi i k / p).
  };

  int length;
  int stage_count;
  int positions;
  Stage stages[kMostStages];

  template <class T>
  [[nodiscard]] WAVEFOLD_INLINE const T* table(int distance) const {
    return reinterpret_cast<const T*>(reinterpret_cast<const char*>(this) + distance);
  }
};

/// The `Workspace`s of a launch. Each block has `floats` from `global` on: far planes, scratch for the stages
/// of large primes, and the near or spare planes that are not in shared memory. If any are, a copy of the
/// `tables` follows them there.
struct TeamMemory {
  float* global;
  std::int64_t floats;
  std::int64_t scratch_at;
  std::int64_t near_at;
  int shared_floats;  ///< Of the near planes, or else for tiles of them.
  const float* tables;
  int table_floats;
  int line_at[LineSlot::kMost];  ///< Each `TeamLine`'s place in the tables.
};

}  // namespace wavefold::engine::cuda
