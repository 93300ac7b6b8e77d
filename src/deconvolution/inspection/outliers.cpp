#include "deconvolution/inspection/outliers.hpp"

#include <algorithm>
#include <cmath>

namespace wavefold::deconvolution {
namespace {

constexpr int kCenter = 12;
constexpr std::array kInnerRing{6, 7, 8, 11, 13, 16, 17, 18};

/// The upper one of an even count, without NaN. For so few values, counting ranks is quicker than sorting.
template <std::size_t Count>
float median_of(const std::array<float, Count>& values) {
  std::array<int, Count> ranks{};
  int known = 0;
  for (const float other : values) {
    known += std::isnan(other) ? 0 : 1;
#pragma GCC unroll 1
    for (std::size_t i = 0; i < Count; ++i) ranks[i] += other < values[i] ? 1 : 0;
  }
  float median = -INFINITY;
  for (std::size_t i = 0; i < Count; ++i)
    median = std::max(median, 2 * ranks[i] <= known ? values[i] : median);
  return known > 0 ? median : NAN;
}

template <std::size_t Count>
std::array<float, Count> picked(const Patch& patch, const std::array<int, Count>& places) {
  std::array<float, Count> values{};
  std::ranges::transform(places, values.begin(), [&](int place) { return patch.values[place]; });
  return values;
}

}  // namespace

float Patch::ring(int distance) const {
  if (distance == 1) return median_of(picked(*this, kInnerRing));
  return median_of(picked(*this, std::array{0, 1, 2, 3, 4, 5, 9, 10, 14, 15, 19, 20, 21, 22, 23, 24}));
}

float Patch::ring_of_neighbour(int place) const {
  std::array places = kInnerRing;
  for (int& other : places) other += place - kCenter;
  return median_of(picked(*this, places));
}

float OutlierRule::spread_of(const Kernel& psf) {
  const engine::Extent peak = psf.peak();
  Patch patch{};
  for_each_index({1, 5, 5}, [&](int /*z*/, int i, int j) {
    const int y = peak.y + i - 2;
    const int x = peak.x + j - 2;
    if (y >= 0 && x >= 0 && y < psf.extent.y && x < psf.extent.x)
      patch.values[5 * i + j] = static_cast<float>(psf(peak.z, y, x));
  });
  const float height = patch.center() - patch.ring(2);
  return height > 0 ? (patch.ring(1) - patch.ring(2)) / height : 0;
}

bool OutlierRule::flags(const Patch& patch, float least_ring) const {
  const float inner = std::max(patch.ring(1), least_ring);
  const float excess = patch.center() - inner;
  if (!(excess > std::max<double>(least_excess, std::abs(inner) / 2))) return false;
  const float outer = patch.ring(2);
  const auto lacks_halo = [&](float value, float ring) {
    return ring - outer < spread / 3 * (value - outer);
  };
  if (!lacks_halo(patch.center(), inner)) return false;
  // The flank of a sharp spot has no halo of its own.
  for (const int place : kInnerRing) {
    const float neighbour = patch.values[place];
    if (neighbour > patch.center() && !lacks_halo(neighbour, patch.ring_of_neighbour(place))) return false;
  }
  std::array<float, 25> distances = patch.values;
  const float median = median_of(distances);
  for (float& distance : distances) distance = std::abs(distance - median);
  return excess > 8 * 1.4826F * median_of(distances);
}

}  // namespace wavefold::deconvolution
