#include "deconvolution/kernels/glance.hpp"

#include <array>

#include "engine/cpu/simd.hpp"
#include "engine/loop.hpp"

namespace wavefold::deconvolution {
namespace {

using engine::cpu::kLanes;
using engine::cpu::Vector;

constexpr auto lesser = [](Vector known, Vector other) {
  return other < known ? other : known;
};  // skips NaN
constexpr auto greater = [](Vector known, Vector other) { return other > known ? other : known; };

WAVEFOLD_INLINE Vector load(const float* first) { return engine::load_pack<Vector>(first); }

WAVEFOLD_INLINE std::array<Vector, 4> sorted(std::array<Vector, 4> values) {
  const auto order = [&](int i, int j) {
    const Vector low = lesser(values[i], values[j]);
    values[j] = greater(values[i], values[j]);
    values[i] = low;
  };
  order(0, 1);
  order(2, 3);
  order(0, 2);
  order(1, 3);
  order(1, 2);
  return values;
}

template <int Distance>
struct Partner {
  static constexpr int lane(int i) { return i ^ Distance; }
};

template <int Distance = kLanes / 2, class Join>
WAVEFOLD_INLINE float over_lanes(Vector values, Join join) {
  if constexpr (Distance == 0) {
    return values[0];
  } else {
    const Vector partners = engine::cpu::shuffle<Partner<Distance>>(values, values);
    return over_lanes<Distance / 2>(join(values, partners), join);
  }
}

}  // namespace

template <Isa Set>
Glance glance(const float* above, const float* row, const float* below, int count, float harmless) {
  const auto plus = [](Vector one, Vector other) { return one + other; };
  Vector least = row[0] - Vector{};
  Vector most = least;
  Vector least_above = lesser(lesser(least, load(above - 1)), load(above + count + 1 - kLanes));
  Vector sum{};
  Vector squares{};
  for (int x = 0; x < count; x += kLanes) {
    const Vector values = load(row + x);
    least = lesser(least, values);
    most = greater(most, values);
    least_above = lesser(least_above, load(above + x));
    sum += values - row[0];
    squares += (values - row[0]) * (values - row[0]);
  }
  Glance seen{.least = over_lanes(least, lesser),
              .most = over_lanes(most, greater),
              .sum = over_lanes(sum, plus),
              .squares = over_lanes(squares, plus),
              .negative_sum = 0,
              .rise = 0};
  if (seen.least < 0) {
    Vector negatives{};
    for (int x = 0; x < count; x += kLanes) negatives += lesser(Vector{}, load(row + x));
    seen.negative_sum = over_lanes(negatives, plus);
  }
  // One of each two opposite neighbours lies in the run or above it.
  seen.rise = seen.most - over_lanes(lesser(least, least_above), lesser);
  if (seen.rise <= harmless) return seen;
  Vector rise{};
  for (int x = 0; x < count; x += kLanes) {
    Vector lowest = lesser(load(row + x), greater(load(row + x - 1), load(row + x + 1)));
    engine::unroll<3>(
        [&](auto i) { lowest = lesser(lowest, greater(load(above + x + i - 1), load(below + x + 1 - i))); });
    rise = greater(rise, load(row + x) - lowest);
  }
  seen.rise = over_lanes(rise, greater);
  return seen;
}

template <Isa Set>
void find_excesses(const float* above, const float* row, const float* below, int count, float* excesses) {
  for (int x = 0; x < count; x += kLanes) {
    const std::array first{load(above + x - 1), load(above + x), load(above + x + 1), load(row + x - 1)};
    const std::array second{load(below + x - 1), load(below + x), load(below + x + 1), load(row + x + 1)};
    // The greater ones of a rising and a falling list are the upper half of all.
    const auto rising = sorted(first);
    const auto other = sorted(second);
    Vector median = greater(rising[0], other[3]);
    Vector spoiled{};
    engine::unroll<4>([&](auto i) {
      median = lesser(median, greater(rising[i], other[3 - i]));
      spoiled += 0 * first[i] + 0 * second[i];
    });
    engine::store_pack(excesses + x, load(row + x) - median + spoiled);
  }
}

template <Isa Set>
void widen(const std::uint16_t* counts, int length, float* values) {
  for (int x = 0; x < length; ++x) values[x] = counts[x];
}

template void widen<engine::cpu::kIsa>(const std::uint16_t*, int, float*);
template void find_excesses<engine::cpu::kIsa>(const float*, const float*, const float*, int, float*);
template Glance glance<engine::cpu::kIsa>(const float*, const float*, const float*, int, float);

}  // namespace wavefold::deconvolution
