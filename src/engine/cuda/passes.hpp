#pragma once

// The arguments of the kernels.
//
// A volume's rows are `line_stride` floats apart. The spectrum has a row of `half + 2` complex columns for
// each row of the grid, where half = nx / 2: column pair j holds the bins k and half - k of `BinPair` j, and
// column `half` holds bin half / 2, which is its own partner.

#include <cstdint>

#include "engine/butterfly.hpp"
#include "engine/step.hpp"

namespace wavefold::engine::cuda {

using Value = Complex<float>;

/// The working spectrum, as one pass sees it. In float16 the pass multiplies what it stores by `gain`, a
/// power of two that keeps it in range.
struct Spectrum {
  void* data = nullptr;
  bool is_half = false;
  float gain = 1;
};

/// Transforms along y or z. Block (i, j) takes `lines` adjacent columns of batch j.
struct ColumnPass {
  enum class Mode : std::uint8_t {
    forward,
    inverse,
    filter,   ///< Forward, multiply by `transfer`, inverse.
    capture,  ///< Forward, scale, and write `transfer`.
  };

  Mode mode;
  Spectrum spectrum{};
  const Value* twiddles = nullptr;
  std::int64_t stride;  ///< Between the elements of a column.
  std::int64_t batch_stride;
  int columns = 0;
  int inputs;           ///< Forward reads this many elements and takes zeros for the rest.
  int outputs;          ///< Inverse writes this many.
  Spectrum transfer{};  ///< One contiguous tile per block. Its gain is not used.
  float factor = 1;     ///< Filter: -1 conjugates `transfer`. Capture: the scale.
  int lead = 0;         ///< Unless 0, a block prefetches `transfer` for the one so many after it.
  int batch_lead = 0;   ///< The blocks of a batch prefetch the spectrum for the one so many after it.
};

/// Two bins of a real row's spectrum that come from the same two bins of its half-length transform.
struct alignas(16) BinPair {
  Value turn;  ///< -i exp(-2 pi i k / nx).
  int first;   ///< The position of k.
  int second;  ///< The position of half - k.
};

/// Inverse along x, a step, forward along x. Block (i, j) takes `lines` rows of the j-th plane from the end:
/// the passes along y run from the start, so each pass begins with what the one before left in the L2 cache.
struct RowPass {
  Spectrum spectrum;
  float unit;  ///< In float16, what a stored 1 stands for.
  std::int64_t pitch;
  std::int64_t plane_stride;
  const Value* twiddles;
  const BinPair* pairs;
  int middle;  ///< The position of bin half / 2.
  Extent region;
  bool inverse;
  bool forward;
  Sums* block_sums;  ///< Null if they are not wanted.
  int lead;          ///< A block prefetches the spectrum for the one so many after it.
};

/// A step with no transform of ours: on its own, or between cuFFT's transforms.
struct MapPass {
  static constexpr int kThreads = 256;
  static constexpr int kRowsPerBlock = kThreads / 32;
  static constexpr int kMostBlocks = 4096;

  Extent region;
  Extent extent;  ///< Visited; `values` outside the region become zero.
  float* values = nullptr;
  int rows = 0;   ///< In a plane of `values`.
  int pitch = 0;  ///< Of `values`: even, and at least `extent.x`.
  bool reads_values = false;
  bool writes_values = false;
  Sums* block_sums = nullptr;
};

}  // namespace wavefold::engine::cuda
