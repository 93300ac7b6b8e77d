#include "deconvolution/noise_leak.hpp"

#include <algorithm>
#include <cmath>

#include "core/parallel.hpp"

namespace wavefold::deconvolution {
namespace {

/// Two neighbours along an axis. Their second differences a and b along the other axes are mostly noise.
struct Neighbours {
  float agreement;  ///< 2ab / (a^2 + b^2), which gives a bright pair no more say than a dim one.
  float level;      ///< The mean of the voxels that the differences take.
};

/// Those of the darker half, as a sharp spot's own differences would pass for correlated noise.
std::vector<Neighbours> dark_pairs(const Array& brick, std::size_t axis) {
  const Shape& shape = brick.shape();
  const std::array<std::int64_t, 3> strides{shape[1] * shape[2], shape[2], 1};
  std::vector<float> noise(brick.data(), brick.data() + brick.size());
  std::vector<float> level = noise;
  Shape valid = shape;
  for (std::size_t other = 0; other < 3; ++other) {
    if (other == axis || shape[other] < 4) continue;
    const std::int64_t step = strides.at(other);
    for (std::int64_t i = 0; i + 2 * step < brick.size(); ++i) {
      noise[i] += noise[i + 2 * step] - 2 * noise[i + step];
      level[i] = (level[i] + level[i + step] + level[i + 2 * step]) / 3;
    }
    valid[other] -= 2;
  }
  --valid[axis];
  std::vector<Neighbours> pairs;
  pairs.reserve(element_count(valid));
  double quantum = INFINITY;
  for_each_index(engine::extent_of(valid), [&](int z, int y, int x) {
    const std::int64_t here = z * strides[0] + y * strides[1] + x;
    const std::int64_t next = here + strides.at(axis);
    const double a = noise[here];
    const double b = noise[next];
    if (!(a * a + b * b > 0)) return;  // they are flat, or not measured
    pairs.push_back({static_cast<float>(2 * a * b / (a * a + b * b)), level[here] / 2 + level[next] / 2});
    quantum = std::min(quantum, std::max(std::abs(a), std::abs(b)));
  });
  if (pairs.empty()) return pairs;
  const auto middle = pairs.begin() + std::ssize(pairs) / 2;
  std::ranges::nth_element(pairs, middle, {}, &Neighbours::level);
  // Rounding to whole counts hides the correlation in the very darkest.
  std::erase_if(pairs, [most = middle->level + 3 * quantum](Neighbours pair) { return pair.level > most; });
  return pairs;
}

}  // namespace

double noise_leak(const Sample& sample, int threads) {
  std::vector<double> sums(3 * sample.bricks.size());
  std::vector<double> counts(sums.size());
  parallel_for(std::ssize(sums), threads, [&](std::int64_t task, int /*worker*/) {
    const Array& brick = sample.bricks[task / 3].values;
    if (brick.shape()[task % 3] < 4) return;
    const std::vector<Neighbours> pairs = dark_pairs(brick, task % 3);
    for (const Neighbours pair : pairs) sums[task] += pair.agreement;
    counts[task] = static_cast<double>(pairs.size());
  });
  double total = 1;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    double sum = 0;
    double count = 0;
    for (std::size_t task = axis; task < sums.size(); task += 3) {
      sum += sums[task];
      count += counts[task];
    }
    // Gaussian noise whose mean agreement is m has the correlation 2m / (1 + m^2).
    const double mean = sum / std::max(count, 1.0);
    total *= 1 + 2 * std::clamp(2 * mean / (1 + mean * mean), 0.0, 0.5);
  }
  return total - 1;
}

}  // namespace wavefold::deconvolution
