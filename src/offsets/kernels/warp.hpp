#pragma once

// Resampling an image: the target's pixel p gets the source's value at p + motion(p).

#include "offsets/kernels/chip.hpp"

namespace wavefold::offsets {

/// Offsets on a lattice, joined by Catmull-Rom splines. It is constant beyond the second node from each end.
struct Motion {
  const Offset* nodes;
  int first_row;  ///< Of those that `nodes` has.
  Pair shape;
  Offset first;  ///< The first node's pixel.
  Offset step;

  /// The pixel's place among the nodes.
  WAVEFOLD_INLINE Offset place_of(Pair pixel) const {
    const Offset away = pixel.as<float>() - first;
    return min(max({away.row / step.row, away.col / step.col}, Offset{1, 1}), (shape - 2).as<float>());
  }
  /// The node before that place. It and the next have a neighbour on each side.
  WAVEFOLD_INLINE Pair node_before(Offset place) const { return min(place.as<int>(), shape - 3); }

  WAVEFOLD_INLINE Offset at(Pair pixel) const {
    const Offset place = place_of(pixel);
    const Pair node = node_before(place);
    const auto in_row = [&](int row) {
      const Offset* four = nodes + std::int64_t{node.row + row - first_row} * shape.col + node.col - 1;
      return between(four[0], four[1], four[2], four[3], place.col - static_cast<float>(node.col));
    };
    return between(in_row(-1), in_row(0), in_row(1), in_row(2), place.row - static_cast<float>(node.row));
  }

 private:
  WAVEFOLD_INLINE static Offset between(Offset before, Offset from, Offset to, Offset after, float t) {
    const Offset rise = to - from;
    const Offset start = (to - before) / 2;
    const Offset end = (after - from) / 2;
    return from + (start + (rise * 3 - start * 2 - end + (start + end - rise * 2) * t) * t) * t;
  }
};

/// Each team does one tile of the target. A value is missing if any of its 8 by 8 taps is.
struct Warp {
  static constexpr int kTile = 32;  ///< Tiles count from the image's corner, so that strips do not matter.
  static constexpr int kTaps = 8;
  static constexpr int kPhases = 256;

  Patch source;
  Patch target;
  Motion motion;
  const float* kernel;  ///< At the distances from -4 to 4, in steps of 1 / kPhases.
  Carrier carrier;

  WAVEFOLD_INLINE Pair first_tile() const { return target.origin / kTile; }
  WAVEFOLD_INLINE Pair tiles() const { return (target.origin + target.size - 1) / kTile - first_tile() + 1; }

  template <class Team>
  WAVEFOLD_INLINE void run(const Team& team, int index) const {
    const Pair count = tiles();
    const int layer = index / count.col / count.row;
    const Pair tile = (first_tile() + Pair{index / count.col % count.row, index % count.col}) * kTile;
    const Pair first = max(tile, target.origin);
    const Pair size = min(tile + kTile, target.origin + target.size) - first;
    const Patch from = source.layer(layer);
    const Patch to = target.layer(layer);
    const Chirp chirp = chirp_near(team, from, tile);
    team.each_index(size.row * size.col, [&](int i) {
      const Pair pixel = first + Pair{i / size.col, i % size.col};
      const Complex<float> value = value_at(from, pixel, chirp);
      const Pair own = pixel - to.origin;
      to.set(own.row, own.col, to.is_complex() ? sqrt(value.re * value.re + value.im * value.im) : value.re,
             value);
    });
    const bool starts_row = index % count.col == 0;
    for (int y = 0; starts_row && target.gutter > 0 && y < size.row; ++y)
      target.fill_gutters(team, layer * target.size.row + first.row - target.origin.row + y);
  }

 private:
  /// The carrier's step down at one row of the source.
  struct Chirp {
    int row;
    float step;
  };

  /// A carrier that drifts starts anew in each burst, so it is measured under the tile.
  template <class Team>
  WAVEFOLD_INLINE Chirp chirp_near(const Team& team, const Patch& from, Pair tile) const {
    if (carrier.drift == 0 || !from.is_complex()) return {.row = 0, .step = carrier.step.row};
    const Pair corner = tile + motion.at(tile + kTile / 2).as<int>() - from.origin;
    const Pair first = max(corner, {});
    const Pair size = min(corner + kTile, from.size) - first;
    if (size.row < 2 || size.col < 1) return {.row = 0, .step = 0};
    const ComplexPlane part = from.parts.from(first);
    const auto [re, im] = sum<2>(team, size - Pair{1, 0}, [&](const auto& site) {
      const auto turn = engine::multiply(engine::multiply<true>(site(part.from({1, 0})), site(part)),
                                         phasor(-carrier.drift * (static_cast<float>(site.y) + 0.5F)));
      site.add(0, turn.re);
      site.add(1, turn.im);
    });
    return {.row = first.row, .step = atan2f(im, re)};
  }

  /// The taps from -3 to 4 for a point `fraction` beyond tap 0. Their sum is 1 on the carrier.
  WAVEFOLD_INLINE std::array<Complex<float>, kTaps> taps_for(float fraction, float step, float drift) const {
    const int phase = std::min(static_cast<int>(fraction * kPhases), kPhases - 1);
    const float share = fraction * kPhases - static_cast<float>(phase);
    std::array<Complex<float>, kTaps> taps{};
    float total = 0;
    engine::unroll<kTaps>([&](auto k) {
      const float* entry = kernel + (kTaps - 1 - k) * kPhases + phase;
      const float weight = entry[0] + (entry[1] - entry[0]) * share;
      const float distance = fraction + static_cast<float>(3 - k);
      taps[k] = step == 0 && drift == 0 ? Complex<float>{weight, 0}
                                        : scaled(phasor((step - drift * distance / 2) * distance), weight);
      total += weight;
    });
    engine::unroll<kTaps>([&](auto k) { taps[k] = scaled(taps[k], 1 / total); });
    return taps;
  }

  WAVEFOLD_INLINE Complex<float> value_at(const Patch& from, Pair pixel, Chirp chirp) const {
    const Offset moved = motion.at(pixel);
    const Offset whole{floorf(moved.row), floorf(moved.col)};
    const Complex<float> missing{NAN, NAN};
    if (!(fabsf(moved.row) + fabsf(moved.col) < 1e9F)) return missing;
    const Pair first = pixel + whole.as<int>() - from.origin - 3;
    if (min(first, {}) != Pair{} || max(first + kTaps, from.size) != from.size) return missing;
    const Offset fraction = moved - whole;
    const float rows_on = static_cast<float>(first.row + 3 - chirp.row) + fraction.row;
    const auto down = taps_for(fraction.row, chirp.step + carrier.drift * rows_on, carrier.drift);
    const auto across = taps_for(fraction.col, carrier.step.col, 0);
    Complex<float> value{};
    engine::unroll<kTaps>([&](auto y) {
      const Plane detected = from.detected.from(first + Pair{y, 0});
      Complex<float> row{};
      engine::unroll<kTaps>([&](auto x) { row.re += detected(0, x) * across[x].re; });
      if (from.is_complex()) {
        row.re *= 0;  // only a hole is left of it
        engine::unroll<kTaps>([&](auto x) {
          row = row + engine::multiply(from.parts(first.row + y, first.col + x), across[x]);
        });
      }
      value = value + engine::multiply(row, down[y]);
    });
    return value;
  }
};

}  // namespace wavefold::offsets
