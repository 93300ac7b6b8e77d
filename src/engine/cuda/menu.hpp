#pragma once

// The precompiled kernels, as host code sees them.

#include <vector>

#include "engine/stages.hpp"

namespace wavefold::engine::cuda {

/// A `__global__` function, and the blocks that it needs.
struct Kernel {
  const void* function = nullptr;
  int threads = 0;
  int shared_bytes = 0;  ///< Besides what it declares itself.
  /// Its blocks may take their places while the kernel before it ends, as they wait for that themselves.
  bool starts_early = false;

  friend auto operator<=>(const Kernel&, const Kernel&) = default;
};

/// Appends a stage's twiddles. Those of butterfly j's elements r and r + 1 lie at r stride + 2 j, for even r,
/// so that neighbouring butterflies share cache lines.
inline void append_paired_twiddles(std::vector<Complex<float>>& table, int span, int radix) {
  for (int even = 0; even < radix; even += 2) {
    for (int j = 0; j < span / radix; ++j) {
      for (const int r : {even, even + 1}) table.push_back(unit_root<float>(1.0 * j * r / span));
    }
  }
}

/// The shared memory that every supported GPU gives a block.
inline constexpr int kLeastSharedBytes = 64 << 10;

/// One that transforms a tile of `lines` lines per block.
struct TileKernel {
  Kernel kernel;
  int length = 0;
  int lines = 0;
  int all_shared_bytes = 0;
  Radices radices;
};
/// A length's kernels stand in it with the quickest first.
using KernelMenu = std::vector<TileKernel>;

/// A menu is compiled in parts, each holding every `kMenuParts`-th length, so that builds run in parallel.
inline constexpr int kMenuParts = WAVEFOLD_MENU_PARTS;

template <int Part>
void add_column_kernels(KernelMenu& menu);

/// The kernels built for one field's steps. Each takes its pass, then the step.
struct StepKernels {
  std::vector<const void*> maps;  ///< One for each step.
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
