#pragma once

// Loops that score and grade single poses. Their kernels are reversed, as `ReversedKernel` makes them, and
// the data's boxes have one more voxel on each side.

#include "compare/kernels/sampling.hpp"

namespace wavefold::compare {

/// The data's boxes, and the one that each item belongs to.
struct OwnBoxes {
  const float* boxes;
  const int* owners;
  Extent size;  ///< Of a kernel.

  /// What a kernel's voxel meets at the first of the 27 shifts.
  [[nodiscard]] WAVEFOLD_INLINE const float* under(Voxel at) const {
    const std::int64_t plane = std::int64_t{owners[at.item]} * (size.z + 2) + size.z - 1 - at.z;
    return boxes + (plane * (size.y + 2) + size.y - 1 - at.y) * (size.x + 2) + size.x - 1 - at.x;
  }
  /// How far on that lies at another, counted in C order.
  [[nodiscard]] WAVEFOLD_INLINE int offset(int shift) const {
    return (shift / 9 * (size.y + 2) + shift / 3 % 3) * (size.x + 2) + shift % 3;
  }
};

struct Shifts {
  static constexpr int kCount = 27;
  static constexpr int kNone = 13;
  float at[kCount];

  WAVEFOLD_INLINE void merge(const Shifts& other) {
    engine::unroll<kCount>([&](auto i) { at[i] += other.at[i]; });
  }
};

/// The sums of each kernel times the data, or their squares, at every shift.
template <bool Squares>
struct ShiftedProducts {
  using State = Shifts;
  static constexpr int kWeight = 8;
  const float* kernels;
  OwnBoxes data;

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    const float weight = kernels[at.index];
    if (weight == 0) return;
    const float* first = data.under(at);
    engine::unroll<Shifts::kCount>([&](auto i) {
      const float value = first[data.offset(i)];
      state.at[i] += weight * (Squares ? value * value : value);
    });
  }
};

/// What a fit leaves under the mask: m (v - mean) - amplitude m t.
struct Residual {
  struct Fit {
    int shift;
    float mean;
    float amplitude;
  };
  float* residuals;
  const float* masks;
  const float* kernels;
  OwnBoxes data;
  const Fit* fits;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const Fit fit = fits[at.item];
    residuals[at.index] = masks[at.index] * (data.under(at)[data.offset(fit.shift)] - fit.mean) -
                          fit.amplitude * kernels[at.index];
  }
};

/// The sum over each whole spectrum of its power times the weights.
struct WeightedPower {
  using State = Totals<1>;
  const Bin* spectra;
  const float* weights;
  int width;

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    const double count = at.x == 0 || 2 * at.x == width ? 1 : 2;
    state.sum[0] += count * weights[at.in_item] * inner(spectra[at.index], spectra[at.index]);
  }
};

/// Each spectrum times another.
struct MultiplySpectra {
  Bin* spectra;
  const Bin* other;
  float scale;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    spectra[at.index] = scaled(multiply(spectra[at.index], other[at.in_item]), scale);
  }
};

}  // namespace wavefold::compare
