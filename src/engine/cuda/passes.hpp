#pragma once

// The arguments of the kernels.
//
// A volume's rows are `line_stride` floats apart. A plane of the spectrum is cut into strips of eight complex
// columns, each of which is contiguous. So a pass along y reads one run of memory, and a pass along x whole
// cache lines. Columns 2 j and 2 j + 1 hold the two bins of `BinPair` j.

#include <cstdint>

#include "engine/butterfly.hpp"
#include "engine/step.hpp"

namespace wavefold::engine::cuda {

using Value = Complex<float>;

inline constexpr int kStripColumns = 8;
inline constexpr int kStripPairs = kStripColumns / 2;
/// Of a plane whose real rows have 2 `half` samples, and so half / 2 + 1 pairs of bins.
constexpr int strips_of(int half) { return ceil_div(half / 2 + 1, kStripPairs); }

/// The working spectrum, as one pass sees it. In float16 a forward transform multiplies what it stores by
/// `gain`, a power of two that keeps it in range.
struct Spectrum {
  void* data = nullptr;
  bool is_half = false;
  float gain = 1;
};

/// Transforms along y or z. The columns are counted through the whole spectrum, and each block takes a tile
/// of them.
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
  int stride = 0;        ///< Between the elements of a column.
  int strip_stride = 0;  ///< Between columns that are eight apart.
  int columns;
  int inputs;             ///< Forward reads this many elements and takes zeros for the rest.
  int outputs;            ///< Inverse writes this many.
  Spectrum transfer{};    ///< One contiguous tile per block. Its gain is not used.
  Value factor{1, 1};     ///< Multiplies the two parts of each value of `transfer`.
  int transfer_lead = 0;  ///< Unless 0, a block prefetches `transfer` for the one so many after it.
  int lead = 0;           ///< The same for the spectrum.
};

/// Two bins of a real row's spectrum that come from the same two bins of its half-length transform.
/// Bin half / 2 is its own partner, and its pair is repeated to fill the last strip.
struct alignas(16) BinPair {
  Value turn;  ///< -i exp(-2 pi i k / nx).
  int first;   ///< The position of k, in bytes.
  int second;  ///< That of half - k.
};

/// Inverse along x, a step, forward along x. Block (i, j) takes `lines` rows of the j-th plane from the end:
/// the passes along y run from the start, so each pass begins with what the one before left in the L2 cache.
struct RowPass {
  Spectrum spectrum;
  float unit;  ///< In float16, what a stored 1 stands for.
  int strip_stride;
  const Value* twiddles;
  const BinPair* pairs;
  Extent region;
  bool inverse;
  bool forward;
  Sums* block_sums;  ///< Null if they are not wanted.
  int lead;          ///< A block prefetches its rows of the plane so many before its own.
};

/// A step with no transform of ours: on its own, or between cuFFT's transforms.
struct MapPass {
  static constexpr int kThreads = 256;
  /// Of a block: half a warp to a row, and at most so many planes.
  static constexpr Extent kPatch{24, kThreads / 16, 64};

  Extent region;
  Extent extent;  ///< Visited; `values` outside the region become zero.
  float* values = nullptr;
  int rows = 0;   ///< In a plane of `values`.
  int pitch = 0;  ///< Of `values`: even, and at least `extent.x`.
  bool reads_values = false;
  bool writes_values = false;
  int planes = 1;  ///< Of a block.
  Sums* block_sums = nullptr;
};

}  // namespace wavefold::engine::cuda
