#include "engine/lengths.hpp"

#include <algorithm>

namespace wavefold::engine {
namespace {

bool has_only_small_factors(int length) {
  for (const int prime : {2, 3, 5, 7}) {
    while (length % prime == 0) length /= prime;
  }
  return length == 1;
}

}  // namespace

int fast_length(int least) {
  const auto* fused = std::ranges::lower_bound(kFusedLengths, least);
  if (fused != kFusedLengths.end()) return *fused;
  int length = round_up(least, 16);
  while (!has_only_small_factors(length)) length += 16;
  return length;
}

Extent fast_grid(Extent least, std::span<const int> half_rows) {
  const int half = std::max(2, ceil_div(least.x, 2));
  const auto listed = std::ranges::lower_bound(half_rows, half);
  return {.z = fast_length(least.z),
          .y = fast_length(least.y),
          .x = 2 * (listed == half_rows.end() ? fast_length(half) : *listed)};
}

}  // namespace wavefold::engine
