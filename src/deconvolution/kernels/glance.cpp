#include "deconvolution/kernels/glance.hpp"

#include <cstring>

#include "engine/cpu/simd.hpp"

namespace wavefold::deconvolution {
namespace {

using engine::cpu::kLanes;
using engine::cpu::Vector;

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
  const auto lesser = [](Vector known, Vector other) { return other < known ? other : known; };  // skips NaN
  const auto greater = [](Vector known, Vector other) { return other > known ? other : known; };
  const auto plus = [](Vector one, Vector other) { return one + other; };
  const auto load = [](const float* from) {
    Vector loaded;
    std::memcpy(&loaded, from, sizeof loaded);
    return loaded;
  };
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
              .rise = 0};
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

template Glance glance<engine::cpu::kIsa>(const float*, const float*, const float*, int, float);

}  // namespace wavefold::deconvolution
