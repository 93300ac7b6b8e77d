#include "deconvolution/noise_leak.hpp"

#include <algorithm>
#include <cmath>

#include "core/parallel.hpp"
#include "core/statistics.hpp"

namespace wavefold::deconvolution {
namespace {

struct Agreement {
  double sum = 0;
  double pairs = 0;
};

/// The second differences a and b of two neighbours, taken along the other axes, are mostly noise. They agree
/// by 2ab / (a^2 + b^2), which gives a bright pair no more say than a dim one. Only the darker half counts,
/// as a sharp spot's own differences would pass for correlated noise.
Agreement agreement_along(const Array& brick, std::size_t axis) {
  const Shape& shape = brick.shape();
  const std::array<std::int64_t, 3> strides{shape[1] * shape[2], shape[2], 1};
  std::vector<float> noise(brick.data(), brick.data() + brick.size());
  std::vector<float> level = noise;
  Shape valid = shape;
  for (std::size_t other = 0; other < 3; ++other) {
    if (other == axis || shape[other] < 4) continue;
    const std::int64_t step = strides.at(other);
    for (std::int64_t i = 0; i + 2 * step < std::ssize(noise); ++i) {
      noise[i] += noise[i + 2 * step] - 2 * noise[i + step];
      level[i] = (level[i] + level[i + step] + level[i + 2 * step]) / 3;
    }
    valid[other] -= 2;
  }
  --valid[axis];
  // It passes over those that are flat, or not measured.
  const auto for_each_pair = [&](const auto& visit) {
    for_each_index(engine::extent_of(valid), [&, step = strides.at(axis)](int z, int y, int x) {
      const std::int64_t here = z * strides[0] + y * strides[1] + x;
      const double a = noise[here];
      const double b = noise[here + step];
      if (a * a + b * b > 0) visit(a, b, level[here] / 2 + level[here + step] / 2);
    });
  };
  const std::int64_t nth = element_count(valid) >> 13 | 1;  // so many levels place the median well enough
  std::vector<float> some_levels;
  std::int64_t skips = 0;
  double quantum = INFINITY;
  for_each_pair([&](double a, double b, float own_level) {
    quantum = std::min(quantum, std::max(std::abs(a), std::abs(b)));
    if (skips-- > 0) return;
    some_levels.push_back(own_level);
    skips = nth - 1;
  });
  // Rounding to whole counts hides the correlation in the very darkest.
  const double brightest = median(std::move(some_levels)) + 3 * quantum;
  Agreement agreement;
  for_each_pair([&](double a, double b, float own_level) {
    const auto counts = static_cast<double>(own_level <= brightest);
    agreement.sum += counts * 2 * a * b / (a * a + b * b);
    agreement.pairs += counts;
  });
  return agreement;
}

}  // namespace

double noise_leak(const Sample& sample, int threads) {
  std::vector<Agreement> sums(3 * sample.bricks.size());
  parallel_for(std::ssize(sums), threads, [&](std::int64_t task, int /*worker*/) {
    const Array& brick = sample.bricks[task / 3].values;
    if (brick.shape()[task % 3] >= 4) sums[task] = agreement_along(brick, task % 3);
  });
  double total = 1;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    double sum = 0;
    double count = 0;
    for (std::size_t task = axis; task < sums.size(); task += 3) {
      sum += sums[task].sum;
      count += sums[task].pairs;
    }
    // Gaussian noise whose mean agreement is m has the correlation 2m / (1 + m^2).
    const double mean = sum / std::max(count, 1.0);
    total *= 1 + 2 * std::clamp(2 * mean / (1 + mean * mean), 0.0, 0.5);
  }
  return total - 1;
}

}  // namespace wavefold::deconvolution
