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
Glance glance(const float* above, const float* row, const float* below, int count) {
  const auto lesser = [](Vector known, Vector other) { return other < known ? other : known; };  // skips NaN
  const auto greater = [](Vector known, Vector other) { return other > known ? other : known; };
  const auto plus = [](Vector one, Vector other) { return one + other; };
  Vector least = row[0] - Vector{};
  Vector most = least;
  Vector sum{};
  Vector squares{};
  Vector rise{};
  for (int x = 0; x < count; x += kLanes) {
    const auto load = [x](const float* from) {
      Vector loaded;
      std::memcpy(&loaded, from + x, sizeof loaded);
      return loaded;
    };
    const Vector values = load(row);
    Vector lowest = lesser(values, greater(load(row - 1), load(row + 1)));
    engine::unroll<3>(
        [&](auto i) { lowest = lesser(lowest, greater(load(above + i - 1), load(below + 1 - i))); });
    least = lesser(least, values);
    most = greater(most, values);
    sum += values - row[0];
    squares += (values - row[0]) * (values - row[0]);
    rise = greater(rise, values - lowest);
  }
  return {.least = over_lanes(least, lesser),
          .most = over_lanes(most, greater),
          .sum = over_lanes(sum, plus),
          .squares = over_lanes(squares, plus),
          .rise = over_lanes(rise, greater)};
}

template Glance glance<engine::cpu::kIsa>(const float*, const float*, const float*, int);

}  // namespace wavefold::deconvolution
