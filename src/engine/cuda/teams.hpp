#pragma once

#include <map>

#include "engine/cuda/team_memory.hpp"
#include "engine/queue.hpp"

namespace wavefold::engine::cuda {

class GpuQueue;

/// Lays out a queue's programs, each on one thread block.
class Teams {
 public:
  Teams(GpuQueue& queue, double most_bytes);

  void launch(const ProgramCode& code, const void* program, const Workspace& workspace, int count);

 private:
  /// A program's lines, on the GPU.
  struct LineTables {
    Scratch<float> memory;
    TeamMemory described{};  ///< Only what concerns the tables.
    bool has_large_prime = false;
  };

  const LineTables& tables_of(const std::vector<int>& lengths);

  GpuQueue& queue_;
  double most_bytes_;
  Buffer memory_;
  std::map<std::vector<int>, LineTables> tables_;
};

}  // namespace wavefold::engine::cuda
