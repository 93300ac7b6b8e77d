#pragma once

// A quick look at a run of voxels in a row, which tells whether any of them needs a closer one.

#include "core/devices.hpp"

namespace wavefold::deconvolution {

struct Glance {
  static constexpr int kMultiple = 16;  ///< Of a run's length.

  float least;
  float most;
  float sum;  ///< About the first voxel, as are the squares, so that an offset costs no digits.
  float squares;
  /// No voxel exceeds the median of its eight neighbours by more. The higher of each two opposite ones make
  /// half of them, so the median is at least the lowest of those.
  float rise;
};

/// The three rows must have a value before their start and after their end. A rise of up to `harmless` may be
/// overstated.
template <Isa Set>
Glance glance(const float* above, const float* row, const float* below, int count, float harmless);

using GlanceFunction = decltype(&glance<Isa::baseline>);

inline GlanceFunction chosen_glance() {
#ifdef __x86_64__
  if (const Isa isa = chosen_isa(); isa != Isa::baseline)
    return isa == Isa::avx2 ? glance<Isa::avx2> : glance<Isa::avx512>;
#endif
  return glance<Isa::baseline>;
}

}  // namespace wavefold::deconvolution
