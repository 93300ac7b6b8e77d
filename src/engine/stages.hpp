#pragma once

// A long transform is a list of stages, one radix each. Forward runs them by decimation in frequency and
// leaves the spectrum in digit-reversed order; inverse undoes them last to first. Nothing is ever reordered.

#include <cmath>
#include <numbers>
#include <span>
#include <vector>

#include "engine/butterfly.hpp"

namespace wavefold::engine {

struct Radices {
  static constexpr int kMost = 32;
  int count = 0;
  int radix[kMost] = {};

  [[nodiscard]] constexpr std::span<const int> list() const {
    return {radix, static_cast<std::size_t>(count)};
  }
  [[nodiscard]] constexpr int sum() const { return std::accumulate(radix, radix + count, 0); }
};

/// The most even split of `length` into exactly `count` radices from 2 to `largest`, in rising order.
/// Its `count` is 0 if there is none.
constexpr Radices split_evenly(int length, int count, int largest) {
  if (count == 1) return length <= largest ? Radices{.count = 1, .radix = {length}} : Radices{};
  Radices best;
  for (int last = 2; last <= largest && last < length; ++last) {
    if (length % last != 0) continue;
    Radices split = split_evenly(length / last, count - 1, last);
    if (split.count == 0) continue;
    split.radix[split.count++] = last;
    if (best.count == 0 || split.sum() < best.sum()) best = split;
  }
  return best;
}

/// The fewest stages with radices up to `largest`, which must reach the length's largest prime factor.
constexpr Radices fewest_stages(int length, int largest) {
  Radices split;
  for (int count = 1; split.count == 0 && count <= Radices::kMost; ++count) {
    split = split_evenly(length, count, largest);
  }
  return split;
}

/// Where the forward stages leave frequency `k`.
inline int position_of(int k, int length, std::span<const int> radices) {
  int position = 0;
  for (const int radix : radices) {
    length /= radix;
    position += k % radix * length;
    k /= radix;
  }
  return position;
}

/// exp(-2 pi i turns).
template <class Real>
Complex<Real> unit_root(double turns) {
  const double angle = -2 * std::numbers::pi * turns;
  return {static_cast<Real>(std::cos(angle)), static_cast<Real>(std::sin(angle))};
}

/// Appends the twiddles of a stage that splits blocks of `span`: entry j radix + r is exp(-2 pi i j r /
/// span).
template <class Real>
void append_twiddles(std::vector<Complex<Real>>& table, int span, int radix) {
  for (int j = 0; j < span / radix; ++j) {
    for (int r = 0; r < radix; ++r) table.push_back(unit_root<Real>(static_cast<double>(j) * r / span));
  }
}

}  // namespace wavefold::engine
