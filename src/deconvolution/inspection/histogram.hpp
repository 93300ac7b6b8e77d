#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>
#include <numeric>

namespace wavefold::deconvolution {

/// Counts magnitudes by their exponent and six more bits, so that its quantiles are good to 1.6 %.
struct Magnitudes {
  static constexpr unsigned kDroppedBits = 17;
  std::array<std::uint32_t, 1U << (31 - kDroppedBits)> counts{};

  void add(float value) { ++counts[std::bit_cast<std::uint32_t>(std::abs(value)) >> kDroppedBits]; }
  void add(const Magnitudes& other) {
    std::ranges::transform(counts, other.counts, counts.begin(), std::plus{});
  }
  [[nodiscard]] double total() const { return std::reduce(counts.begin(), counts.end(), 0.0); }

  /// The magnitude that `rank` others exceed, or 0 if there are not so many.
  [[nodiscard]] float below_largest(double rank) const {
    for (auto bin = static_cast<std::uint32_t>(counts.size()); bin-- > 0;) {
      rank -= counts[bin];
      if (rank < 0) return std::bit_cast<float>(bin << kDroppedBits);
    }
    return 0;
  }
};

}  // namespace wavefold::deconvolution
