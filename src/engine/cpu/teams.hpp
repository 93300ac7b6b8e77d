#pragma once

#include "engine/cpu/line_plan.hpp"
#include "engine/team.hpp"

namespace wavefold::engine::cpu {

/// One thread's `Workspace`.
struct TeamMemory {
  float* near;
  float* far;
  void* scratch;  ///< Complex vectors: a line rounded up to whole vectors, then the line's own scratch.
  const Line<float>* lines[LineSlot::kMost];
};

}  // namespace wavefold::engine::cpu
