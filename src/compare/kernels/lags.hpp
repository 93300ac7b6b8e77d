#pragma once

// A correlation at a few lags about zero, as one direct sum for each axis in turn. The frequencies k and -k
// enter as their sum and difference, so the lags s and -s share their products.

#include "compare/kernels/sampling.hpp"

namespace wavefold::compare {

/// What one frequency k gives to a group of lags.
struct LagFactors {
  static constexpr int kMostPairs = 4;

  alignas(16) float cos[kMostPairs];  ///< weight cos(2 pi k s / n).
  float sin[kMostPairs];
  float weight;  ///< 1/2 if k is its own opposite, and else 1.
};

/// The lags of one axis, in groups that are summed together. Group g has 0, and `pairs` lags from g pairs + 1
/// on with their negatives.
struct LagAxis {
  static constexpr int kLeastPairs = LagFactors::kMostPairs - 1;
  const LagFactors* factors;  ///< For each group, those of k from 0 to length / 2.
  int length;
  int groups;
  int pairs;

  [[nodiscard]] WAVEFOLD_INLINE int slots() const { return groups * (2 * pairs + 1); }
  /// Where a lag lies among the slots of all groups.
  [[nodiscard]] WAVEFOLD_INLINE int slot_of(int lag) const {
    if (lag == 0) return 0;
    const int pair = (lag < 0 ? -lag : lag) - 1;
    return pair / pairs + 1 + 2 * pair + (lag < 0 ? 1 : 0);
  }
  [[nodiscard]] WAVEFOLD_INLINE const LagFactors* group(int index) const {
    return factors + index * (length / 2 + 1);
  }

  /// Calls `store(slot, sum)` with sum_k value(k) exp(2 pi i k s / length), for the lags s of a group.
  template <class Value, class Store>
  WAVEFOLD_INLINE void sum(int index, const Value& value, const Store& store) const {
    if (pairs == kLeastPairs) return sum_pairs<kLeastPairs>(index, value, store);
    sum_pairs<LagFactors::kMostPairs>(index, value, store);
  }

 private:
  template <int Pairs, class Value, class Store>
  WAVEFOLD_INLINE void sum_pairs(int index, const Value& value, const Store& store) const {
    using Sum = decltype(value(0));
    const LagFactors* own = group(index);
    Sum level{};
    Sum even[Pairs]{};
    Sum odd[Pairs]{};
    for (int k = 0; k <= length / 2; ++k) {
      const LagFactors factor = own[k];
      const Sum here = value(k);
      const Sum opposite = value(engine::opposite_index(k, length));
      level = level + scaled(here + opposite, factor.weight);
      engine::unroll<Pairs>([&](auto s) {
        even[s] = even[s] + scaled(here + opposite, factor.cos[s]);
        odd[s] = odd[s] + scaled(here - opposite, factor.sin[s]);
      });
    }
    const int first = index * (2 * Pairs + 1);
    store(first, level);
    engine::unroll<Pairs>([&](auto s) {
      store(first + 2 * s + 1, Sum{even[s].re - odd[s].im, even[s].im + odd[s].re});
      store(first + 2 * s + 2, Sum{even[s].re + odd[s].im, even[s].im - odd[s].re});
    });
  }
};

/// Complex lines of `pitch` values, each as its real parts and then its imaginary ones.
template <class Float>
struct SplitLines {
  Float* data;
  int pitch;

  template <class Pack>
  [[nodiscard]] WAVEFOLD_INLINE engine::Complex<Pack> load(std::int64_t line, std::int64_t column) const {
    const float* re = data + 2 * line * pitch + column;
    return {engine::load_pack<Pack>(re), engine::load_pack<Pack>(re + pitch)};
  }
  template <class Pack>
  WAVEFOLD_INLINE void store(std::int64_t line, std::int64_t column,
                             const engine::Complex<Pack>& value) const {
    float* re = data + 2 * line * pitch + column;
    engine::store_pack(re, value.re);
    engine::store_pack(re + pitch, value.im);
  }
};

/// A spectrum's planes are cut into runs of so many coefficients, with zeros at their ends. The same run of
/// all planes makes a bundle of split lines, which a sum along z reads as one stream.
inline constexpr int kLagRun = 32;

/// Lays spectra out as bundles. The loop's z is the bundle, and its y the plane.
struct Bundle {
  float* bundles;
  const Bin* spectra;
  Extent half;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const int column = at.z * kLagRun + at.x;
    const std::int64_t plane = std::int64_t{at.item} * half.z + at.y;
    SplitLines<float>{bundles, kLagRun}.store(
        at.index / kLagRun, at.x,
        column < half.y * half.x ? spectra[plane * half.y * half.x + column] : Bin{});
  }
};

/// In the order of that loop: each squared weight, times the coefficients that it stands for. The zero
/// frequency gets 0.
struct BundleWeights {
  float* squares;
  const float* weights;
  Extent size;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const int columns = size.x / 2 + 1;
    const int column = at.z * kLagRun + at.x;
    const bool counts = column < size.y * columns && at.index > 0;
    const float weight = counts ? weights[std::int64_t{at.y} * size.y * columns + column] : 0;
    const int x = column % columns;
    squares[at.index] = (x == 0 || 2 * x == size.x ? 1.0F : 2.0F) * weight * weight;
  }
};

/// Sums the weighted power of each item's bundles along z. The loop's y is the bundle.
struct SumPowerAlongZ {
  static constexpr int kWeight = 16;
  float* sums;
  const float* bundles;
  const float* squares;
  int length;

  template <class Pack>
  WAVEFOLD_INLINE void run(Voxel at) const {
    const SplitLines<const float> lines{bundles, kLagRun};
    Pack sum{};
    for (int z = 0; z < length; ++z) {
      const auto [re, im] = lines.load<Pack>(at.index / kLagRun * length + z, at.x);
      sum += engine::load_pack<Pack>(squares + (std::int64_t{at.y} * length + z) * kLagRun + at.x) *
             (re * re + im * im);
    }
    engine::store_pack(sums + at.index, sum);
  }
  WAVEFOLD_INLINE void operator()(Voxel at) const { run<float>(at); }
};

/// Weights a spectrum, drops its zero frequency, and brings the lag `center` of its correlations to 0.
struct CenterLags {
  Bin* target;
  const Bin* spectrum;
  const float* weights;
  Extent size;
  Extent center;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const auto turns = [](std::int64_t k, int lag, int length) {
      return static_cast<float>(k * lag % length) / static_cast<float>(length);
    };
    const float angle =
        2 * std::numbers::pi_v<float> *
        (turns(at.z, center.z, size.z) + turns(at.y, center.y, size.y) + turns(at.x, center.x, size.x));
    const float weight = at.index == 0 ? 0 : weights[at.index];
    target[at.index] = multiply(spectrum[at.index], Bin{weight * cosf(angle), weight * sinf(angle)});
  }
};

/// Sums A conj B along z. An item is a run of `width` A, the loop's z the bundle and the group of lags, and
/// its y a B and one of those A. So a few bundles of each serve many neighbouring sums, and stay in a cache.
struct SumLagsAlongZ {
  static constexpr int kWeight = 64;
  static constexpr bool kHasWholePacks = true;
  SplitLines<float> sums;  ///< A line for each slot of each pair, which holds the whole plane.
  const float* const* a;
  int count_of_a;
  int width;
  const float* b;
  LagAxis axis;

  template <class Pack>
  WAVEFOLD_INLINE void run(Voxel at) const {
    const int of_a = at.item * width + at.y % width;
    const int of_b = at.y / width;
    if (of_a >= count_of_a) return;
    const int own = at.z / axis.groups;
    const std::int64_t bundle = std::int64_t{2} * own * axis.length * kLagRun;
    const std::int64_t volume = std::int64_t{2} * of_b * axis.length * sums.pitch;
    const SplitLines<const float> first{a[of_a] + bundle, kLagRun};
    const SplitLines<const float> second{b + volume + bundle, kLagRun};
    axis.sum(
        at.z % axis.groups,
        [&](int z) { return engine::multiply<true>(first.load<Pack>(z, at.x), second.load<Pack>(z, at.x)); },
        [&](int slot, const auto& sum) {
          sums.store((of_b * count_of_a + of_a) * axis.slots() + slot, own * kLagRun + at.x, sum);
        });
  }
  WAVEFOLD_INLINE void operator()(Voxel at) const { run<float>(at); }
};

/// Sums planes along y. The loop has a row for each group of each plane.
struct SumLagsAlongY {
  static constexpr int kWeight = 32;
  SplitLines<float> sums;  ///< [plane][slot].
  SplitLines<const float> planes;
  LagAxis axis;

  template <class Pack>
  WAVEFOLD_INLINE void run(Voxel at) const {
    const int plane = at.y / axis.groups;
    axis.sum(
        at.y % axis.groups, [&](int y) { return planes.load<Pack>(plane, y * sums.pitch + at.x); },
        [&](int slot, const auto& sum) { sums.store(plane * axis.slots() + slot, at.x, sum); });
  }
  WAVEFOLD_INLINE void operator()(Voxel at) const { run<float>(at); }
};

/// Sums the stored halves of rows along x, into each pair's box of lags from -reach to reach. A voxel of the
/// loop is one group of one row of a box, and its x counts those.
struct SumLagsAlongX {
  static constexpr int kWeight = 32;
  float* boxes;
  SplitLines<const float> rows;  ///< [pair][slot along z][slot along y].
  engine::PerAxis<LagAxis> axes;
  Extent reach;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const Extent box{2 * reach.z + 1, 2 * reach.y + 1, 2 * reach.x + 1};
    const int group = at.x % axes.x.groups;
    const int row = at.x / axes.x.groups;
    const int plane = at.y * axes.z.slots() + axes.z.slot_of(row / box.y - reach.z);
    const int line = plane * axes.y.slots() + axes.y.slot_of(row % box.y - reach.y);
    float level = 0;
    float even[LagFactors::kMostPairs]{};
    float odd[LagFactors::kMostPairs]{};
    for (int k = 0; k < rows.pitch; ++k) {
      const LagFactors factor = axes.x.group(group)[k];
      const Bin value = rows.load<float>(line, k);
      level += value.re * factor.weight;
      engine::unroll<LagFactors::kMostPairs>([&](auto s) {
        even[s] += value.re * factor.cos[s];
        odd[s] += value.im * factor.sin[s];
      });
    }
    // The half that is not stored adds as much again.
    float* middle = boxes + (std::int64_t{at.y} * box.z * box.y + row) * box.x + reach.x;
    if (group == 0) middle[0] = 2 * level;
    engine::unroll<LagFactors::kMostPairs>([&](auto s) {
      const int lag = group * axes.x.pairs + s + 1;
      if (s >= axes.x.pairs || lag > reach.x) return;
      middle[lag] = 2 * (even[s] - odd[s]);
      middle[-lag] = 2 * (even[s] + odd[s]);
    });
  }
};

}  // namespace wavefold::compare
