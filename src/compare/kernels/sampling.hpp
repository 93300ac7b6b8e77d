#pragma once

// Loops that move volumes into poses.

#include "compare/kernels/spectra.hpp"

namespace wavefold::compare {

struct Point {
  float x;
  float y;
  float z;

  /// From the voxel n / 2 of a volume.
  [[nodiscard]] WAVEFOLD_INLINE float squared_from_center(Extent size) const {
    const auto along = [](float position, int length) {
      const float away = position - static_cast<float>(length >> 1);
      return away * away;
    };
    return along(x, size.x) + along(y, size.y) + along(z, size.z);
  }
};

/// Where the voxel p of a posed volume comes from: rows (p - center) + origin.
struct Pullback {
  Point rows[3];
  Point origin;

  WAVEFOLD_INLINE Point operator()(float x, float y, float z) const {
    const auto along = [&](Point row, float start) { return row.x * x + (row.y * y + row.z * z + start); };
    return {along(rows[0], origin.x), along(rows[1], origin.y), along(rows[2], origin.z)};
  }
  WAVEFOLD_INLINE Point operator()(Voxel at, Extent size) const {
    const auto centered = [](int index, int length) { return static_cast<float>(index - (length >> 1)); };
    return (*this)(centered(at.x, size.x), centered(at.y, size.y), centered(at.z, size.z));
  }
};

/// A volume inside a border of zeros, so that it is sampled without a branch.
struct Bordered {
  static constexpr int kBorder = 2;
  const float* data;
  Extent size;  ///< Without the border.

  static Extent outer(Extent size) {
    return per_axis([](int length) { return length + 2 * kBorder; }, size);
  }

  /// Trilinear.
  WAVEFOLD_INLINE float operator()(Point at) const {
    const Place x(at.x, size.x);
    const Place y(at.y, size.y);
    const Place z(at.z, size.z);
    const int row = size.x + 2 * kBorder;
    const int plane = row * (size.y + 2 * kBorder);
    const auto blend = [](float a, float b, float share) { return a + share * (b - a); };
    const auto in_row = [&](int first) { return blend(data[first], data[first + 1], x.share); };
    const auto in_plane = [&](int first) { return blend(in_row(first), in_row(first + row), y.share); };
    const int first = z.index * plane + y.index * row + x.index;
    return blend(in_plane(first), in_plane(first + plane), z.share);
  }

 private:
  struct Place {
    int index;
    float share;

    WAVEFOLD_INLINE Place(float position, int length) {
      const float shifted = position + kBorder;
      const auto last = static_cast<float>(length + kBorder);
      const float from_first = shifted > 0 ? shifted : 0;
      const float inside = from_first < last ? from_first : last;
      index = static_cast<int>(inside);
      share = inside - static_cast<float>(index);
    }
  };
};

/// Copies a box of a volume for each item, with zeros from outside, times `window` if there is one.
struct CutBoxes {
  float* boxes;
  const float* volume;
  Extent size;
  const Extent* corners;
  const float* window = nullptr;

  template <class Pack>
  WAVEFOLD_INLINE void run(Voxel at) const {
    constexpr int kWidth = engine::kWidthOf<Pack>;
    const Extent corner = corners[at.item];
    const int z = corner.z + at.z;
    const int y = corner.y + at.y;
    const int x = corner.x + at.x;
    const bool touches = z >= 0 && z < size.z && y >= 0 && y < size.y && x + kWidth > 0 && x < size.x;
    if constexpr (kWidth > 1) {
      if (touches && (x < 0 || x + kWidth > size.x)) {
        for (int lane = 0; lane < kWidth; ++lane) run<float>(at.moved(lane));
        return;
      }
    }
    Pack value{};
    if (touches) value = engine::load_pack<Pack>(volume + (std::int64_t{z} * size.y + y) * size.x + x);
    if (window != nullptr) value *= engine::load_pack<Pack>(window + at.in_item);
    engine::store_pack(boxes + at.index, value);
  }
  WAVEFOLD_INLINE void operator()(Voxel at) const { run<float>(at); }
};

/// Adds one box, or ones if there is none, times a window and a factor, into a volume.
struct AddBox {
  float* volume;
  Extent size;
  Extent corner;
  const float* window;
  float factor;
  const float* box = nullptr;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const int z = corner.z + at.z;
    const int y = corner.y + at.y;
    const int x = corner.x + at.x;
    if (z < 0 || z >= size.z || y < 0 || y >= size.y || x < 0 || x >= size.x) return;
    volume[(std::int64_t{z} * size.y + y) * size.x + x] +=
        factor * window[at.index] * (box != nullptr ? box[at.index] : 1);
  }
};

/// 0 where the divisor is not positive.
struct Divide {
  float* target;
  const float* dividend;
  const float* divisor;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    target[at.index] = divisor[at.index] > 0 ? dividend[at.index] / divisor[at.index] : 0;
  }
};

/// The largest squared distance from the voxel n / 2 of one that is not 0.
struct FarthestVoxel {
  struct State {
    float squared;

    WAVEFOLD_INLINE void merge(const State& other) {
      squared = other.squared > squared ? other.squared : squared;
    }
  };
  const float* volume;
  Extent size;

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    const Point own{static_cast<float>(at.x), static_cast<float>(at.y), static_cast<float>(at.z)};
    state.merge({volume[at.index] != 0 ? own.squared_from_center(size) : 0});
  }
};

/// The source in each item's pose.
struct Resample {
  float* volumes;
  Bordered source;
  const Pullback* poses;
  float radius = INFINITY;  ///< From this distance from its voxel n / 2 on, the source gives 0.

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    // Scattered reads take most of the time, so all those zeros come from one corner of the border.
    const Point from = poses[at.item](at, source.size);
    const float to_corner = from.squared_from_center(source.size) < radius * radius ? 0 : INFINITY;
    volumes[at.index] = source({from.x - to_corner, from.y - to_corner, from.z - to_corner});
  }
};

/// Turns samples into the coefficients of the cubic B-spline through them, whose spectrum along an axis is
/// (2 + cos 2 pi f) / 3.
struct SplinePrefilter {
  Bin* spectrum;
  Extent size;
  float scale;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const auto along = [](int index, int length) {
      return (2 +
              cosf(2 * std::numbers::pi_v<float> * static_cast<float>(index) / static_cast<float>(length))) /
             3;
    };
    spectrum[at.index] =
        scaled(spectrum[at.index], scale / (along(at.z, size.z) * along(at.y, size.y) * along(at.x, size.x)));
  }
};

/// Adds a cubic B-spline in a pose to a sum.
struct AddSpline {
  float* sum;
  Extent size;
  const float* coefficients;
  Extent grid;  ///< The coefficients' own, with a margin around the particle.
  Pullback pose;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const Point from = pose(at, size);
    const Taps x(from.x, grid.x);
    const Taps y(from.y, grid.y);
    const Taps z(from.z, grid.z);
    if (!x.inside || !y.inside || !z.inside) return;
    float value = 0;
    engine::unroll<16>([&](auto line) {
      const float* row =
          coefficients + (std::int64_t{z.first + line / 4} * grid.y + y.first + line % 4) * grid.x + x.first;
      value += z.weight[line / 4] * y.weight[line % 4] *
               (x.weight[0] * row[0] + x.weight[1] * row[1] + x.weight[2] * row[2] + x.weight[3] * row[3]);
    });
    sum[at.index] += value;
  }

 private:
  struct Taps {
    bool inside;
    int first;
    float weight[4];

    WAVEFOLD_INLINE Taps(float position, int length)
        : inside(position >= 1 && position < static_cast<float>(length - 2)),
          first(inside ? static_cast<int>(position) - 1 : 0) {
      const float t = position - static_cast<float>(first + 1);
      const float s = 1 - t;
      weight[0] = s * s * s / 6;
      weight[1] = 2.0F / 3 - t * t * (1 - t / 2);
      weight[2] = 2.0F / 3 - s * s * (1 - s / 2);
      weight[3] = t * t * t / 6;
    }
  };
};

/// Adds a particle's weights, which are centred on the voxel n / 2, to those of the average's stored half.
struct AddCoverage {
  float* coverage;
  Bordered weights;
  Pullback pose;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const auto frequency = [](int index, int length) {
      return static_cast<float>(engine::signed_index(index, length));
    };
    coverage[at.index] += weights(
        pose(static_cast<float>(at.x), frequency(at.y, weights.size.y), frequency(at.z, weights.size.z)));
  }
};

/// Divides by the coverage, and drops the corners from f = 1/2 on.
struct Compensate {
  Bin* spectrum;
  const float* coverage;
  Frequencies per_voxel;
  float floor;
  float scale;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const bool inside = per_voxel.squared(at.z, at.y, at.x) < 0.25 - 1e-12;
    const float divisor = coverage[at.index] > floor ? coverage[at.index] : floor;
    spectrum[at.index] = scaled(spectrum[at.index], inside ? scale / divisor : 0);
  }
};

/// A circular correlation's largest value among the lags from `first` on, with its neighbours along each
/// axis.
struct PeakOfLags {
  struct State {
    int place;  ///< In the loop, from 1; the first wins a tie.
    float value;
    float before[3];  ///< (x, y, z).
    float after[3];

    WAVEFOLD_INLINE void merge(const State& other) {
      if (other.place == 0) return;
      if (place == 0 || other.value > value || (other.value == value && other.place < place)) *this = other;
    }
  };
  const float* correlations;
  Extent size;
  Extent first;

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    const auto near = [&](int dz, int dy, int dx) {
      const std::int64_t plane = std::int64_t{at.item} * size.z + wrap(first.z + at.z + dz, size.z);
      return correlations[(plane * size.y + wrap(first.y + at.y + dy, size.y)) * size.x +
                          wrap(first.x + at.x + dx, size.x)];
    };
    const float value = near(0, 0, 0);
    if (state.place != 0 && !(value > state.value)) return;
    state = {static_cast<int>(at.in_item) + 1,
             value,
             {near(0, 0, -1), near(0, -1, 0), near(-1, 0, 0)},
             {near(0, 0, 1), near(0, 1, 0), near(1, 0, 0)}};
  }
};

/// The kernel whose convolution correlates with mask x (volume - level) x scale, or with mask x scale if
/// there are no volumes: that product, reversed on every axis.
struct ReversedKernel {
  struct Terms {
    float level;
    float scale;
  };
  float* kernels;
  const float* volumes;
  const float* masks;
  bool mask_per_item;
  const Terms* terms;
  std::int64_t voxels;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const std::int64_t start = at.index - at.in_item;
    const std::int64_t from = voxels - 1 - at.in_item;
    const float value = volumes != nullptr ? volumes[start + from] - terms[at.item].level : 1;
    kernels[at.index] = masks[mask_per_item ? start + from : from] * value * terms[at.item].scale;
  }
};

}  // namespace wavefold::compare
