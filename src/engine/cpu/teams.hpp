#pragma once

#include <map>

#include "engine/cpu/line_plan.hpp"
#include "engine/queue.hpp"

namespace wavefold::engine::cpu {

/// One thread's `Workspace`.
struct TeamMemory {
  float* near;
  float* far;
  void* scratch;  ///< Complex vectors: a line rounded up to whole vectors, then the line's own scratch.
  const Line<float>* lines[LineSlot::kMost];
};

/// Lays out a queue's programs, each on one thread.
class Teams {
 public:
  Teams(Queue& queue, int threads, double most_bytes)
      : threads_(threads), most_bytes_(most_bytes), memory_(queue) {}

  void launch(ProgramFunction* function, const void* program, const Workspace& workspace, int count);

 private:
  int threads_;
  double most_bytes_;
  std::map<int, LinePlan<float>> plans_;
  Buffer memory_;
};

}  // namespace wavefold::engine::cpu
