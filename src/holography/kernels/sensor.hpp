#pragma once

// Loops that take a camera's frames to the field on its sensor. A pixel that is NaN was not measured.

#include "holography/kernels/fields.hpp"

namespace wavefold::holography {

/// For each pixel of the sensor's 2x2 cell: the count, the sum and the sum of squares.
template <class Real>
struct SumCells {
  using State = Totals<3>;
  Planes<Real> frame;

  /// The items are the cell's pixels, and the loop runs over the cells.
  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    const double value = frame.row(0, 2 * at.y + at.item / 2)[2 * at.x + at.item % 2].re;
    if (!std::isnan(value)) state.merge(State{{1, value, value * value}});
  }
};

/// (frame - dark) times the gain of its place in the cell. `dark` may be absent.
template <class Real>
struct Correct {
  Complex<Real>* frames;
  const Complex<Real>* dark;
  RowCol<Real> even_rows{1, 1};  ///< For the even and the odd columns.
  RowCol<Real> odd_rows{1, 1};

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const RowCol<Real> gains = at.y % 2 == 0 ? even_rows : odd_rows;
    const Complex<Real> level = dark != nullptr ? dark[at.in_item] : Complex<Real>{};
    frames[at.index] = scaled(frames[at.index] - level, at.x % 2 == 0 ? gains.row : gains.col);
  }
};

template <class Real>
struct FillGaps {
  Complex<Real>* frames;
  const Complex<Real>* levels;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    if (is_missing(frames[at.index])) frames[at.index] = levels[at.item];
  }
};

/// The mean of `term(pixel)` over the 9x9 pixels about one, with mirrored edges.
template <class Real, class Term>
WAVEFOLD_INLINE Real mean_about(Planes<Real> planes, int item, Pair middle, const Term& term) {
  const auto mirrored = [](int index, int length) {
    const int inside = index < 0 ? -1 - index : (index < length ? index : 2 * length - 1 - index);
    return inside < 0 || inside >= length ? 0 : inside;
  };
  Real sum = 0;
  for (int y = middle.row - 4; y <= middle.row + 4; ++y) {
    const Complex<Real>* row = planes.row(item, mirrored(y, planes.size.row));
    for (int x = middle.col - 4; x <= middle.col + 4; ++x) sum += term(row[mirrored(x, planes.size.col)]);
  }
  return sum / 81;
}

/// Gives each field's pixel NaN if most of the frame about it is missing or `blind` has NaN, and else 0.
template <class Real>
struct MarkHoles {
  static constexpr int kWeight = 32;
  Planes<Real> marks;
  Planes<Real> frames;
  const Complex<Real>* blind;  ///< It may be absent.

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const Pair place{static_cast<int>(std::int64_t{at.y} * frames.size.row / marks.size.row),
                     static_cast<int>(std::int64_t{at.x} * frames.size.col / marks.size.col)};
    const Real missing = mean_about(frames, at.item, place,
                                    [](Complex<Real> value) -> Real { return is_missing(value) ? 1 : 0; });
    marks(at) = {missing > Real{0.5} ? Real{NAN} : (blind != nullptr ? blind[at.in_item].re : 0), 0};
  }
};

/// The square of the modulus under which a background, whose mean modulus is 1, is too weak to divide by.
inline constexpr double kWeakPower = 0.01;

/// Scales a background, in which what is missing becomes 0, or takes only its direction. It counts the weak
/// pixels.
template <class Real>
struct NormalizeBackground {
  using State = Totals<1>;
  Complex<Real>* background;
  Real scale;
  bool phase_only;

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    Complex<Real>& value = background[at.index];
    value = is_missing(value) ? Complex<Real>{} : scaled(value, scale);
    if (phase_only) value = direction_of(value);
    state.sum[0] += power_of(value) < static_cast<Real>(kWeakPower) ? 1 : 0;
  }
};

/// NaN where the background is weak all about a pixel, and else 0.
template <class Real>
struct MarkWeak {
  static constexpr int kWeight = 32;
  Complex<Real>* marks;
  Planes<Real> background;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const Real power =
        mean_about(background, 0, {at.y, at.x}, [](Complex<Real> value) { return power_of(value); });
    marks[at.index] = {power > static_cast<Real>(kWeakPower) ? 0 : Real{NAN}, 0};
  }
};

/// The sums of u conj b, and of |b|^2.
template <class Real>
struct FitLevel {
  using State = Totals<3>;
  const Complex<Real>* fields;
  const Complex<Real>* background;

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    const Complex<Real> product = engine::multiply<true>(fields[at.index], background[at.in_item]);
    if (!is_missing(product)) state.merge(State{{product.re, product.im, power_of(background[at.in_item])}});
  }
};

/// With w the weak power: scale (u conj b + level max(w - |b|^2, 0)) / max(|b|^2, w).
template <class Real>
struct Divide {
  Complex<Real>* fields;
  const Complex<Real>* background;
  const Complex<Real>* levels;  ///< Absent if no pixel is weak.
  Real scale;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const Real power = power_of(background[at.in_item]);
    const Real divisor = power > static_cast<Real>(kWeakPower) ? power : static_cast<Real>(kWeakPower);
    Complex<Real> sum = engine::multiply<true>(fields[at.index], background[at.in_item]);
    if (levels != nullptr) sum = sum + scaled(levels[at.item], divisor - power);
    fields[at.index] = scaled(sum, scale / divisor);
  }
};

/// Makes the fields NaN where the marks are: each item's own, or the first.
template <class Real>
struct Hide {
  Planes<Real> fields;
  const Complex<Real>* marks;
  bool has_own_marks;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const Real mark = marks[has_own_marks ? at.index : at.in_item].re;
    fields(at) = fields(at) + Complex<Real>{mark, mark};
  }
};

/// The phase that a sideband has where there is no object.
struct ReferenceWave {
  RowCol<double> carrier{};  ///< At the middle of the frame, in cycles per pixel.
  double yy = 0;             ///< The quadric's terms, in radians, with pixels counted from the middle.
  double xy = 0;
  double xx = 0;
  double level = 0;  ///< In radians.

  [[nodiscard]] WAVEFOLD_INLINE double turns(int row, int column, Pair size) const {
    const double y = row - 0.5 * (size.row - 1);
    const double x = column - 0.5 * (size.col - 1);
    return carrier.row * row + carrier.col * column +
           (yy * y * y + (xy * y + xx * x) * x + level) * (0.5 / std::numbers::pi);
  }
  [[nodiscard]] ReferenceWave conjugate() const { return {carrier * -1.0, -yy, -xy, -xx, -level}; }
};

/// Copies frames, with their mean in place of each lone pixel above a limit. Fringes are never lone: some
/// neighbour lies along them.
template <class Real>
struct CalmHotPixels {
  Complex<Real>* calmed;
  Planes<Real> frames;
  const Complex<Real>* means;
  const Real* limits;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const Real value = frames(at).re;
    bool is_hot = value > limits[at.item];
    for (int near = 0; is_hot && near < 9; ++near) {
      const Pair place = max(Pair{}, min(Pair{at.y + near / 3 - 1, at.x + near % 3 - 1}, frames.size - 1));
      const bool is_own = place.row == at.y && place.col == at.x;
      is_hot = is_own || !(frames.row(at.item, place.row)[place.col].re > static_cast<Real>(0.4) * value);
    }
    calmed[at.index] = {is_hot ? means[at.item].re : value, 0};
  }
};

/// The conjugate of a wave, at each pixel of a frame.
template <class Real>
struct TabulateWave {
  Planes<Real> conjugate;
  ReferenceWave wave;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    conjugate(at) = turned<Real>(-wave.turns(at.y, at.x, conjugate.size));
  }
};

/// Loads each frame less its mean, times that table, with zeros beyond it and in its gaps. Without `means` it
/// gives the support instead, which is 1 at the measured pixels.
template <class Real>
struct Heterodyne {
  Planes<Real> frames;
  const Complex<Real>* means;
  const Complex<Real>* wave;

  [[nodiscard]] WAVEFOLD_INLINE Complex<Real> load(Voxel at) const {
    const bool is_inside = at.y < frames.size.row && at.x < frames.size.col;
    const int pixel = is_inside ? at.y * frames.size.col + at.x : 0;
    const Real value = frames.row(at.item, 0)[pixel].re;
    const Complex<Real> term =
        means != nullptr ? scaled(wave[pixel], value - means[at.item].re) : Complex<Real>{1, 0};
    const bool counts = is_inside && !std::isnan(value);
    return {counts ? term.re : 0, counts ? term.im : 0};
  }
};

/// Stores each filtered frame over the equally filtered support: each item's own, or the first.
template <class Real>
struct OverSupport {
  using Value = Complex<Real>;
  Value* fields;
  Planes<Real> supports;
  bool has_own_supports;

  WAVEFOLD_INLINE void store(Voxel at, Value filtered) const {
    constexpr Real kLeast = 0.2;
    const Real support = supports.row(has_own_supports ? at.item : 0, at.y)[at.x].re;
    fields[at.index] = scaled(filtered, 1 / (support > kLeast ? support : kLeast));
  }
};

struct TileSums {
  double light;
  struct Slope {
    double weight;
    double rise;  ///< Like the next two, a weighted sum.
    double y;
    double x;
  } along[2];

  WAVEFOLD_INLINE void merge(const TileSums& other) {
    light += other.light;
    for (int axis = 0; axis < 2; ++axis) {
      const Slope& more = other.along[axis];
      Slope& own = along[axis];
      own = {own.weight + more.weight, own.rise + more.rise, own.y + more.y, own.x + more.x};
    }
  }
};

/// The phase's slopes down and across, and where they are measured. The items are 10x10 tiles from `corner`.
template <class Real>
struct SumSlopes {
  static constexpr int kTiles = 10;
  using State = TileSums;
  Planes<Real> field;
  Pair corner;
  Pair tile;
  Real scale;

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    const int y = corner.row + at.item / kTiles * tile.row + at.y;
    const int x = corner.col + at.item % kTiles * tile.col + at.x;
    const Complex<Real> own = scaled(field.row(0, y)[x], scale);
    const auto slope = [&](int down, int across) {
      const Complex<Real> product =
          engine::multiply<true>(scaled(field.row(0, y + down)[x + across], scale), own);
      const double weight = magnitude(product);
      return TileSums::Slope{weight, weight * std::atan2(product.im, product.re), weight * (y + 0.5 * down),
                             weight * (x + 0.5 * across)};
    };
    state.merge(State{power_of(own), {slope(1, 0), slope(0, 1)}});
  }
};

/// Keeps `count` planes sorted at each pixel, as one frame leaves and another joins, and gives their median.
/// The planes start as infinity, which is what leaves if `leaving` is absent.
template <class Real>
struct SlideMedian {
  static constexpr int kWeight = 8;
  Complex<Real>* median;
  Real* sorted;
  int count;
  std::int64_t pixels;
  const Complex<Real>* leaving;
  const Complex<Real>* joining;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const auto known = [&](const Complex<Real>* frame) {
      return std::isnan(frame[at.index].re) ? 1 : frame[at.index].re;
    };
    const Real old = leaving != nullptr ? known(leaving) : INFINITY;
    const Real fresh = known(joining);
    Real* values = sorted + at.index;
    Real below = -INFINITY;
    for (int rank = 0; rank < count; ++rank) {
      const Real own = values[rank * pixels];
      const Real kept = rank + 1 == count ? INFINITY : (own < old ? own : values[(rank + 1) * pixels]);
      values[rank * pixels] = fresh < below ? below : (fresh < kept ? fresh : kept);
      below = kept;
    }
    median[at.index] = {values[(count - 1) / 2 * pixels] / 2 + values[count / 2 * pixels] / 2, 0};
  }
};

}  // namespace wavefold::holography
