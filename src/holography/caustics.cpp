#include "holography/caustics.hpp"

#include <map>
#include <numeric>
#include <ranges>

#include "core/statistics.hpp"

namespace wavefold::holography {

// In each of 4 x 4 tiles the beam is a high quantile, which shadows do not lower.
ExcessLight::ExcessLight(const HostPlane& image) : beam_(image.values.size()) {
  constexpr int kTiles = 4;
  const auto tile_of = [size = image.size](std::size_t index) {
    return index / size.col * kTiles / size.row * kTiles + index % size.col * kTiles / size.col;
  };
  std::array<std::vector<double>, std::size_t{kTiles} * kTiles> tiles;
  for (std::size_t i = 0; i < beam_.size(); ++i) tiles.at(tile_of(i)).push_back(std::norm(image.values[i]));
  std::array<double, tiles.size()> levels{};
  std::ranges::transform(tiles, levels.begin(),
                         [](const std::vector<double>& tile) { return quantile(tile, 0.7); });
  const double least = std::max(0.1 * std::ranges::max(levels), 1e-30);
  for (std::size_t i = 0; i < beam_.size(); ++i) {
    beam_[i] = std::max(levels.at(tile_of(i)), least);
    has_caustics_ = has_caustics_ || std::norm(image.values[i]) > 1.4 * beam_[i];
  }
}

double ExcessLight::of(const HostPlane& image) const {
  return std::inner_product(beam_.begin(), beam_.end(), image.values.begin(), 0.0, std::plus{},
                            [](double beam, std::complex<double> value) {
                              return std::pow(std::max(std::norm(value) / beam - 1, 0.0), 2);
                            }) /
         static_cast<double>(beam_.size());
}

std::optional<double> plane_without_caustics(const ExcessAt& excess_at) {
  constexpr double kDeep = 3;     // a valley's sides over its floor
  constexpr double kWorse = 1.5;  // the focus's excess over that floor
  constexpr double kMost = 0.05;  // of that floor; speckle on a dark ground has far more in every plane
  std::map<double, double> curve;
  const auto add = [&](const std::vector<double>& distances) {
    const std::vector<double> excesses = excess_at(distances);
    for (std::size_t i = 0; i < distances.size(); ++i) curve[distances[i]] = excesses[i];
    return std::ranges::min_element(curve, {}, [](const auto& point) { return point.second; });
  };
  std::vector ladder{0.0};
  for (int half_octaves = -4; half_octaves <= 10; ++half_octaves)
    ladder.insert(ladder.end(), {-std::exp2(half_octaves / 2.0), std::exp2(half_octaves / 2.0)});
  auto least = add(ladder);
  if (least->first == 0 || least == curve.begin() || std::next(least) == curve.end()) return {};
  for (int round = 0; round < 4; ++round)
    least = add({std::midpoint(std::prev(least)->first, least->first),
                 std::midpoint(std::next(least)->first, least->first)});
  const auto [distance, floor] = *least;
  const auto side = [](auto first, auto end) {
    return std::ranges::max(std::ranges::subrange(first, end) | std::views::values);
  };
  const bool is_valley = std::min(side(curve.begin(), least), side(least, curve.end())) > kDeep * floor;
  return is_valley && floor < kMost && curve[0] > kWorse * floor ? std::optional(distance) : std::nullopt;
}

}  // namespace wavefold::holography
