#pragma once

// Loops that read the caller's arrays in their own type.

#include <cmath>

#include "engine/elements.hpp"
#include "engine/hooks.hpp"

namespace wavefold::compare {

using engine::Batch;
using engine::Elements;
using engine::Extent;
using engine::Totals;
using engine::Voxel;
using Bin = engine::Complex<float>;

/// The sums that give means, variances and products. They are taken about the first values seen, so a level
/// costs no precision, and a constant has a variance of exactly 0.
struct Moments {
  double count;
  double pivot_a;
  double pivot_b;
  double a;
  double b;
  double aa;
  double bb;
  double ab;

  WAVEFOLD_INLINE void add(double first, double second) {
    if (count == 0) {
      pivot_a = first;
      pivot_b = second;
    }
    add_deviations(first - pivot_a, second - pivot_b);
    count += 1;
  }
  WAVEFOLD_INLINE void add_deviations(double da, double db) {
    a += da;
    b += db;
    aa += da * da;
    bb += db * db;
    ab += da * db;
  }
  WAVEFOLD_INLINE void merge(const Moments& other) {
    if (other.count == 0) return;
    if (count == 0) {
      *this = other;
      return;
    }
    const double da = other.pivot_a - pivot_a;
    const double db = other.pivot_b - pivot_b;
    aa += other.aa + da * (2 * other.a + other.count * da);
    bb += other.bb + db * (2 * other.b + other.count * db);
    ab += other.ab + da * other.b + db * (other.a + other.count * da);
    a += other.a + other.count * da;
    b += other.b + other.count * db;
    count += other.count;
  }

  [[nodiscard]] bool is_finite() const { return std::isfinite(aa) && std::isfinite(bb); }
  [[nodiscard]] double mean_a() const { return pivot_a + a / count; }
  [[nodiscard]] double mean_b() const { return pivot_b + b / count; }
  /// Sums of products about the means.
  [[nodiscard]] double scatter_a() const { return aa - a * a / count; }
  [[nodiscard]] double scatter_b() const { return bb - b * b / count; }
  [[nodiscard]] double scatter_ab() const { return ab - a * b / count; }
  [[nodiscard]] double correlation() const {
    return scatter_a() > 0 && scatter_b() > 0 ? scatter_ab() / std::sqrt(scatter_a()) / std::sqrt(scatter_b())
                                              : NAN;
  }
  [[nodiscard]] double mean_product() const { return scatter_ab() / count + mean_a() * mean_b(); }
};

struct AnyMoments {
  using State = Moments;
  Elements a;
  Elements b;
  Elements mask;

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    if (mask.data == nullptr || mask(at) > 0.5) state.add(a(at), b(at));
  }
};

/// The same for contiguous float32 arrays, four elements to a voxel of the loop. Each item has its own `b`.
template <bool Masked>
struct FloatMoments {
  using State = Moments;
  static constexpr bool kHasWholePacks = true;
  struct alignas(16) Four {
    float value[4];
  };
  const float* a;
  const float* b;
  const float* mask;
  std::int64_t fours;  ///< The loop may be longer.

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    if (at.in_item >= fours) return;
    const Four first = reinterpret_cast<const Four*>(a)[at.in_item];
    const Four second = reinterpret_cast<const Four*>(b)[at.item * fours + at.in_item];
    if constexpr (Masked) {
      const Four weight = reinterpret_cast<const Four*>(mask)[at.in_item];
      engine::unroll<4>([&](auto i) {
        if (weight.value[i] > 0.5F) state.add(first.value[i], second.value[i]);
      });
    } else {
      state.add(first.value[0], second.value[0]);
      engine::unroll<3>([&](auto i) {
        state.add_deviations(first.value[i + 1] - state.pivot_a, second.value[i + 1] - state.pivot_b);
      });
      state.count += 3;
    }
  }
};

struct Extremes {
  struct State {
    double least;
    double most;
    double count;
    double above_half;

    /// A NaN stays.
    WAVEFOLD_INLINE void merge(const State& other) {
      if (other.count == 0) return;
      if (count == 0 || other.least < least || !(other.least <= INFINITY)) least = other.least;
      if (count == 0 || other.most > most) most = other.most;
      count += other.count;
      above_half += other.above_half;
    }
  };
  Elements source;

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    const double value = source(at);
    state.merge({value, value, 1, value > 0.5 ? 1.0 : 0.0});
  }
};

/// The sums of A conj B, |A|^2 and |B|^2 over a whole spectrum, from its stored half.
struct SpectrumProducts {
  using State = Totals<3>;
  Elements a;
  Elements b;
  int width;

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    const double weight = at.x == 0 || 2 * at.x == width ? 1 : 2;
    for (int part = 0; part < 2; ++part) {
      const double first = a(at, part);
      const double second = b(at, part);
      state.merge({weight * first * second, weight * first * first, weight * second * second});
    }
  }
};

/// (source - level) scale, with `other` added to the source and `factor` multiplying it if they are given.
struct Convert {
  float* target;
  Elements source;
  double level = 0;
  double scale = 1;
  Elements other{};
  const float* factor = nullptr;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const double value = source(at) + (other.data != nullptr ? other(at) : 0);
    target[at.index] =
        static_cast<float>((value - level) * scale * (factor != nullptr ? factor[at.index] : 1));
  }
};

/// Loads two volumes less their levels, which would cost a transform its digits.
struct LessLevel {
  const float* volumes[2]{};
  std::int64_t spacing = 0;
  float taken[2]{};  ///< What the volumes had lost before.

  static LessLevel of(const float* first, const float* second, std::int64_t voxels) {
    return {{first, second},
            static_cast<std::int64_t>(0.2763932 * static_cast<double>(voxels))};  // 1 / (2 + phi)
  }
  [[nodiscard]] WAVEFOLD_INLINE const float* volume(int item) const {
    return item == 0 ? volumes[0] : volumes[1];
  }
  /// The median of three voxels. It need only be within a few deviations of the mean.
  [[nodiscard]] WAVEFOLD_INLINE float level(int item) const {
    const float a = volume(item)[spacing];
    const float b = volume(item)[2 * spacing];
    const float c = volume(item)[3 * spacing];
    const float low = a < b ? a : b;
    const float high = a < b ? b : a;
    const float capped = c < high ? c : high;
    return capped < low ? low : capped;
  }
  [[nodiscard]] WAVEFOLD_INLINE float load(Voxel at) const {
    return volume(at.item)[at.in_item] - level(at.item);
  }
};

/// 0 where a mask is not above 0.5, whatever was there.
struct KeepInside {
  float* volume;
  Elements mask;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    if (!(mask(at) > 0.5)) volume[at.index] = 0;
  }
};

/// Each volume times the same factors.
struct Multiply {
  float* target;
  const float* source;
  const float* factors;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    target[at.index] = source[at.index] * factors[at.in_item];
  }
};

/// The sums of w, w v and w v^2 for weights w that are the mask's, or their complements.
struct WeightedSums {
  using State = Totals<3>;
  const float* volumes;
  const float* masks;
  bool mask_per_item;
  bool outside = false;

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    const float mask = masks[mask_per_item ? at.index : at.in_item];
    const double weight = outside ? 1 - mask : mask;
    const double value = volumes[at.index];
    state.merge({weight, weight * value, weight * value * value});
  }
};

struct ToIntegers {
  void* values;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const auto whole = static_cast<std::int32_t>(static_cast<const float*>(values)[at.index]);
    std::memcpy(static_cast<std::int32_t*>(values) + at.index, &whole, sizeof whole);
  }
};

}  // namespace wavefold::compare
