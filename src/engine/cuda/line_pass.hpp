#pragma once

// The arguments of a pass of an exact-size transform. Its radices are known only at run time.

#include "engine/cuda/passes.hpp"
#include "engine/hooks.hpp"

namespace wavefold::engine::cuda {

/// On a multiprocessor, in up to three blocks. More would leave too few registers for the largest radix.
inline constexpr int kLineThreads = 768;
inline constexpr int kLargestLineRadix = 16;

/// The stages of "engine/stages.hpp", of which there are at least two.
struct LineStages {
  static constexpr int kMost = 6;
  struct Stage {
    int radix;
    int stride;
    unsigned reciprocal;  ///< 2^32 / stride, rounded up.
    const Value* twiddles;
  };

  int length;
  int count;
  Stage stages[kMost];
  const int* starts;  ///< Where the last stage's butterfly with frequency k begins.

  /// The butterflies of the stage that loads, which has the largest radix.
  [[nodiscard]] int loads() const { return length / stages[count - 1].radix; }
};

/// Where lines lie in global memory. They come in groups, and their elements in runs of 2^`run_bits`. The
/// elements of a butterfly must be whole runs apart.
struct LineLayout {
  void* data;
  std::int64_t item_stride;
  int group;
  int group_stride;
  int line_stride;
  int stride;
  int run_bits = 0;
  int run_gap = 0;

  template <class T>
  [[nodiscard]] WAVEFOLD_INLINE T* line(int item, int index) const {
    return static_cast<T*>(data) + item * item_stride +
           (index / group * group_stride + index % group * line_stride);
  }
  [[nodiscard]] WAVEFOLD_INLINE int element(int index) const {
    return index * stride + (index >> run_bits) * run_gap;
  }
};

/// Block (i, j) takes the j-th run of item i's lines, a tile of 2^`tile_bits` at a time. It computes the
/// inverse DFT, so a forward one conjugates what it loads and what it stores.
struct LinePass {
  LineStages line{};
  int threads = 0;
  int tile_bits = 0;
  int pitch = 0;  ///< Between the elements of a line in shared memory.
  /// Spare values after every `stages[0].stride` elements, so that neighbouring frequencies lie in different
  /// banks.
  int pad = 0;
  int load_run_bits = 0;       ///< Along rows, runs of threads load from one line and so share cache lines.
  int lines_per_block = 0;     ///< Neighbouring blocks share as many as a stencil reaches.
  bool runs_backward = false;  ///< So that it starts with what the pass before left in the L2 cache.
  int rows_each = 0;           ///< Of a stencil's threads. It is odd, so that they read different banks.
  LineLayout from{};
  LineLayout to{};
  float sign_in = 1;
  float sign_out = 1;
  Extent extent{};  ///< Of an item, before the transform.
  Pair first{};     ///< The first element that is wanted, and the first line.
  Pair end{};
  /// Only frequencies within it are wanted. A line's own are its y and x in a plane of `band_columns`, times
  /// the `band_steps`.
  float band = INFINITY;
  int band_columns = 1;
  RowCol<float> band_steps{};
  void* states = nullptr;  ///< A stencil's, one for each block.
  BinParts parts{};        ///< A binning's, likewise.

  [[nodiscard]] WAVEFOLD_INLINE int tile_bytes() const { return pitch * int{sizeof(Value)}; }
  [[nodiscard]] WAVEFOLD_INLINE int tile_values() const {
    return line.length * pitch + pad * line.stages[0].radix;
  }
};

struct NoHook {};
/// The pass from lines to lines.
const void* plain_line_kernel();

}  // namespace wavefold::engine::cuda
