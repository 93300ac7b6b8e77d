#pragma once

// The precompiled kernels, as host code sees them.

#include <vector>

#include "engine/stages.hpp"

namespace wavefold::engine::cuda {

/// A `__global__` function that transforms a tile of `lines` lines per block.
struct TileKernel {
  const void* function = nullptr;
  int length = 0;
  int lines = 0;
  int threads = 0;
  int shared_bytes = 0;
  Radices radices;
};
using KernelMenu = std::vector<TileKernel>;

/// A menu is compiled in parts, each holding every `kMenuParts`-th length, so that builds run in parallel.
inline constexpr int kMenuParts = WAVEFOLD_MENU_PARTS;

template <int Part>
void add_column_kernels(KernelMenu& menu);

/// The kernels built for one field's steps. Each takes its pass, then the step.
struct StepKernels {
  const void* map = nullptr;
  KernelMenu rows;
};

/// Defined by "engine/cuda/compile_steps.cuh".
template <class Steps, int Part>
struct CompiledSteps {
  static void add_to(StepKernels& kernels);
};

template <class Steps>
const StepKernels& step_kernels() {
  static const StepKernels all = [] {
    StepKernels kernels;
    unroll<kMenuParts>([&](auto part) { CompiledSteps<Steps, decltype(part)::value>::add_to(kernels); });
    return kernels;
  }();
  return all;
}

}  // namespace wavefold::engine::cuda
