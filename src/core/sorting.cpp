#include "core/sorting.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/parallel.hpp"

namespace wavefold {
namespace {

/// By the digits of the values' bits, from the lowest on.
void sort_by_digits(std::vector<float>& values) {
  constexpr unsigned kDigitBits = 11;
  constexpr unsigned kDigits = 3;
  const auto digit = [](float value, unsigned place) {
    // A negative number has all its bits flipped, and another only its sign.
    const auto bits = std::bit_cast<std::uint32_t>(value);
    return ((bits ^ (-(bits >> 31U) | 1U << 31U)) >> place * kDigitBits) % (1U << kDigitBits);
  };
  std::array<std::array<int, 1U << kDigitBits>, kDigits> starts{};
  for (const float value : values) {
    for (unsigned place = 0; place < kDigits; ++place) ++starts[place][digit(value, place)];
  }
  std::vector<float> moved(values.size());
  for (unsigned place = 0; auto& next : starts) {
    std::exclusive_scan(next.begin(), next.end(), next.begin(), 0);
    for (const float value : values) moved[next[digit(value, place)]++] = value;
    values.swap(moved);
    ++place;
  }
}

}  // namespace

// Each thread picks out the values between two quantiles of the first few, and sorts them into their place.
std::vector<float> sorted_in_parts(const std::vector<float>& values, int threads) {
  const int parts = std::clamp(static_cast<int>(values.size() >> 15U), 1, threads);
  std::vector few(values.begin(), values.begin() + std::min<std::int64_t>(std::ssize(values), 256));
  std::ranges::sort(few);
  std::vector<float> sorted(values.size());
  parallel_for(parts, threads, [&](std::int64_t part, int /*worker*/) {
    const float low = part == 0 ? -INFINITY : few[part * few.size() / parts];
    const float high =
        part + 1 == parts ? NAN : few[(part + 1) * few.size() / parts];  // no value reaches NaN
    const auto below = [&](float limit) {
      return std::ranges::count_if(values, [&](float value) { return !(value >= limit); });
    };
    const std::int64_t first = below(low);
    std::vector<float> own(below(high) - first + 1);
    // Without a branch, which would be mispredicted.
    for (float* next = own.data(); const float value : values) {
      *next = value;
      next += static_cast<int>(value >= low) & static_cast<int>(!(value >= high));
    }
    own.pop_back();
    sort_by_digits(own);
    std::ranges::copy(own, sorted.begin() + first);
  });
  return sorted;
}

}  // namespace wavefold
