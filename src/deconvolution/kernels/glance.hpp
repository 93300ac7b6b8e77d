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
  float negative_sum;
  /// No voxel exceeds the median of its eight neighbours by more. The higher of each two opposite ones make
  /// half of them, so the median is at least the lowest of those.
  float rise;
};

/// The three rows must have a value before their start and after their end. A rise of up to `harmless` may be
/// overstated.
template <Isa Set>
Glance glance(const float* above, const float* row, const float* below, int count, float harmless);

/// Each voxel less the upper median of its eight neighbours, or NaN if one of the nine is not finite. The
/// rows are as for a glance.
template <Isa Set>
void find_excesses(const float* above, const float* row, const float* below, int count, float* excesses);

/// Converts a camera's counts.
template <Isa Set>
void widen(const std::uint16_t* counts, int length, float* values);

/// Those of one instruction set.
struct RunFunctions {
  decltype(&deconvolution::glance<Isa::baseline>) glance;
  decltype(&deconvolution::find_excesses<Isa::baseline>) find_excesses;
  decltype(&deconvolution::widen<Isa::baseline>) widen;
};

template <Isa Set>
// NOLINTNEXTLINE(modernize-avoid-c-style-cast): it takes a substituted enumerator for a cast
inline constexpr RunFunctions kRunFunctions{&glance<Set>, &find_excesses<Set>, &widen<Set>};

inline RunFunctions chosen_run_functions() {
#ifdef __x86_64__
  if (const Isa isa = chosen_isa(); isa != Isa::baseline)
    return isa == Isa::avx2 ? kRunFunctions<Isa::avx2> : kRunFunctions<Isa::avx512>;
#endif
  return kRunFunctions<Isa::baseline>;
}

}  // namespace wavefold::deconvolution
