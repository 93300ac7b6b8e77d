#pragma once

#include <cstdint>

#include "engine/team.hpp"

namespace wavefold::engine::cuda {

inline constexpr int kTeamThreads = 768;  ///< At most. It leaves each thread 80 registers.
/// Every radix up to this has a butterfly; a larger prime factor is summed directly.
inline constexpr int kLargestTeamRadix = 16;

/// The stages of a transform (see "engine/stages.hpp"), in the GPU's memory. The last has a butterfly.
struct TeamLine {
  static constexpr int kMostStages = 8;
  struct Stage {
    int radix;
    int stride;
    const Complex<float>* twiddles;
    const Complex<float>* roots;  ///< For a large prime p: exp(-2 pi i k / p).
  };

  int length;
  int stage_count;
  Stage stages[kMostStages];
  const int* position;
};

/// The `Workspace`s of a launch. Each block has `floats` from `global` on: far planes, scratch for the stages
/// of large primes, and near planes if they are not in shared memory.
struct TeamMemory {
  float* global;
  std::int64_t floats;
  std::int64_t scratch_at;
  std::int64_t near_at;
  int tile_floats;  ///< Of shared memory for transforms, if the near planes are not there.
  const TeamLine* lines[LineSlot::kMost];
};

}  // namespace wavefold::engine::cuda
