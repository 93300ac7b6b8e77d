#pragma once

// Loops over the stored halves of spectra.

#include <numbers>

#include "compare/kernels/elements.hpp"
#include "wavefold/compare/fsc.hpp"

namespace wavefold::compare {

WAVEFOLD_INLINE double inner(Bin a, Bin b) { return double{a.re} * b.re + double{a.im} * b.im; }

/// The frequencies of a grid, in some unit.
struct Frequencies {
  Extent size;
  engine::PerAxis<double> step;

  static Frequencies per_voxel(Extent size, double scale = 1) {
    return {size, per_axis([&](int length) { return scale / length; }, size)};
  }
  [[nodiscard]] WAVEFOLD_INLINE double along_z(int z) const {
    return engine::signed_index(z, size.z) * step.z;
  }
  [[nodiscard]] WAVEFOLD_INLINE double squared(int z, int y, int x) const {
    const double fy = engine::signed_index(y, size.y) * step.y;
    return along_z(z) * along_z(z) + fy * fy + x * step.x * x * step.x;
  }
  /// Whether a stored coefficient stands for itself alone, and not for its opposite too.
  [[nodiscard]] WAVEFOLD_INLINE bool is_unpaired(int x) const { return x == 0 || 2 * x == size.x; }
};

/// For each shell the sums of A conj B, |A|^2, |B|^2 (or |A| in its place) and the weights, and the count of
/// the whole sphere. Shell s holds the frequencies within a half of s, and an exact tie goes outwards.
/// Products are taken in float32, so the maps' values must be moderate.
struct ShellTerms {
  static constexpr int kTerms = 5;
  Frequencies in_shells;
  Counting counting;
  bool wants_amplitude;
  LessLevel maps{};  ///< If the spectra are of these, their zero frequencies get the levels back.
  engine::PerAxis<float> steps =
      per_axis([](double step) { return static_cast<float>(step); }, in_shells.step);

  /// Float32 decides, unless the frequency is within its rounding of a shell's edge.
  [[nodiscard]] WAVEFOLD_INLINE int bin(Voxel at) const {
    constexpr float kRounding = 1e-6F;
    const auto squared = [](int index, float step) {
      return (static_cast<float>(index) * step) * (static_cast<float>(index) * step);
    };
    const float radius =
        engine::quick_sqrt(squared(at.z, steps.z) + squared(at.y, steps.y) + squared(at.x, steps.x));
    // NOLINTBEGIN(bugprone-incorrect-roundings): no radius is negative
    const auto shell = static_cast<int>(radius * (1 - kRounding) + 0.5F);
    if (shell == static_cast<int>(radius * (1 + kRounding) + 0.5F)) return shell;
    // NOLINTEND(bugprone-incorrect-roundings)
    return static_cast<int>(std::sqrt(in_shells.squared(at.z, at.y, at.x)) + (0.5 + 1e-9));
  }

  [[nodiscard]] WAVEFOLD_INLINE engine::Terms<kTerms> terms(Voxel at, Bin a, Bin b) const {
    const Extent size = in_shells.size;
    const float full = in_shells.is_unpaired(at.x) ? 1 : 2;
    float weight = counting == Counting::full ? full : (counting == Counting::eman ? 2 : 1);
    if (at.x == 0) {
      if (counting == Counting::eman && (2 * at.z > size.z || (at.z == 0 && 2 * at.y > size.y))) weight = 0;
      if (at.z == 0 && at.y == 0 && maps.volumes[0] != nullptr) {
        const auto voxels = static_cast<float>(engine::Batch{1, size}.voxels_per_item());
        a.re += (maps.level(0) + maps.taken[0]) * voxels;
        b.re += (maps.level(1) + maps.taken[1]) * voxels;
      }
    }
    const float power = a.re * a.re + a.im * a.im;
    const float other = wants_amplitude ? engine::quick_sqrt(power) : b.re * b.re + b.im * b.im;
    return {weight * (a.re * b.re + a.im * b.im), weight * power, weight * other, weight, full};
  }
};

/// Over the whole sphere but its centre: the sums of A conj B, |A B|^2 and |B|^2. Each item has its own B,
/// which `weights` multiply if there are any. If there is a `product` it gets A conj B.
struct CrossPower {
  using State = Totals<3>;
  const Bin* a;
  const Bin* b;
  int width;
  const float* weights = nullptr;
  Bin* product = nullptr;

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    const float factor = at.in_item == 0 ? 0 : (weights != nullptr ? weights[at.in_item] : 1);
    const Bin first = a[at.in_item];
    const Bin second = scaled(b[at.index], factor);
    const double count = at.x == 0 || 2 * at.x == width ? 1 : 2;
    const double power = count * inner(second, second);
    state.merge({count * inner(first, second), power * inner(first, first), power});
    if (product != nullptr) product[at.index] = engine::multiply<true>(first, second);
  }
};

/// The sums of A conj B, |A|^2 and |B|^2 over the stored coefficients above two floors, within a band. Each
/// item has its own B.
struct MeasuredProducts {
  using State = Totals<3>;
  const Bin* a;
  const Bin* b;
  Frequencies frequencies;
  double floor_a;
  double floor_b;
  double low = 0;
  double high = INFINITY;

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    const Bin first = a[at.in_item];
    const Bin second = b[at.index];
    const double squared = frequencies.squared(at.z, at.y, at.x);
    if (inner(first, first) > floor_a && inner(second, second) > floor_b &&
        squared > low * low * (1 + 1e-12) && squared < high * high * (1 - 1e-12)) {
      state.merge({inner(first, second), inner(first, first), inner(second, second)});
    }
  }
};

/// The count, sum and sum of squares of the amplitudes that were not measured, from 0.05 to 0.25 cycles per
/// voxel.
struct WedgeAmplitudes {
  using State = Totals<3>;
  const Bin* spectrum;
  const float* measured;
  Frequencies frequencies;

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    const double squared = frequencies.squared(at.z, at.y, at.x);
    if (measured[at.in_item] > 0 || squared < 0.05 * 0.05 - 1e-12 || squared > 0.25 * 0.25 + 1e-12) return;
    const double power = inner(spectrum[at.index], spectrum[at.index]);
    state.merge({1, std::sqrt(power), power});
  }
};

/// Each spectrum times the same weights.
struct Weigh {
  Bin* spectra;
  const float* weights;
  float scale = 1;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    spectra[at.index] = scaled(spectra[at.index], scale * weights[at.in_item]);
  }
};

/// Multiplies by a weight for each shell, of which each item has its own, and by exp(-B f^2 / 4). The corners
/// beyond f = 1/2 become 0. The low-pass is a raised cosine over a shell on either side of `cutoff`.
struct WeighShells {
  Bin* spectra;
  const float* weights;
  int shells;
  Frequencies per_voxel;
  double side;     ///< Shells to a cycle per voxel.
  double bfactor;  ///< In square voxels.
  double cutoff = INFINITY;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const double squared = per_voxel.squared(at.z, at.y, at.x);
    const double radius = std::sqrt(squared) * side;
    const auto shell = static_cast<int>(std::floor(radius + 0.5 + 1e-9));
    float weight = 0;
    if (shell < shells && squared <= 0.25 + 1e-12 && radius < cutoff + 1) {
      weight = weights[at.item * shells + shell] * expf(static_cast<float>(-bfactor * squared / 4));
      if (radius > cutoff - 1)
        weight *= 0.5F + 0.5F * cosf(static_cast<float>(std::numbers::pi * (radius - cutoff + 1) / 2));
    }
    spectra[at.index] = scaled(spectra[at.index], weight);
  }
};

/// Turns the coefficients from a radius on by u(k) - u(-k) turns, with u uniform: that is uniform too, and
/// keeps the map real. A coefficient that is its own opposite gets a random sign.
struct RandomizePhases {
  Bin* spectra;
  Frequencies in_shells;
  double from;
  std::uint64_t seed;
  float scale;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    Bin factor{scale, 0};
    if (in_shells.squared(at.z, at.y, at.x) >= from * from - 1e-6) {
      const Extent size = in_shells.size;
      const std::uint64_t own = key(at.item, at.z, at.y, at.x);
      const std::uint64_t opposite =
          key(at.item, engine::opposite_index(at.z, size.z), engine::opposite_index(at.y, size.y),
              engine::opposite_index(at.x, size.x));
      const float turns =
          own == opposite ? (uniform(own) < 0.5F ? 0.5F : 0) : uniform(own) - uniform(opposite);
      const float angle = 2 * std::numbers::pi_v<float> * turns;
      factor = {scale * cosf(angle), scale * sinf(angle)};
    }
    spectra[at.index] = multiply(spectra[at.index], factor);
  }

 private:
  [[nodiscard]] WAVEFOLD_INLINE std::uint64_t key(std::uint64_t item, int z, int y, int x) const {
    const Extent size = in_shells.size;
    return ((item * size.z + z) * size.y + y) * size.x + x;
  }
  /// SplitMix64's value at this place in the seed's sequence.
  [[nodiscard]] WAVEFOLD_INLINE float uniform(std::uint64_t place) const {
    std::uint64_t bits = seed * 0xD1342543DE82EF95U + (place + 1) * 0x9E3779B97F4A7C15U;
    bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
    return static_cast<float>(static_cast<int>(bits >> 40U)) * 0x1p-24F;
  }
};

}  // namespace wavefold::compare
