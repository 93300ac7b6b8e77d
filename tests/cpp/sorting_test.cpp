#include "core/sorting.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace wavefold::test {
namespace {

TEST(Sorting, PartsJoinToTheSortedWhole) {
  std::normal_distribution<float> normal;
  for (const int count : {0, 1, 300, 70001, 1 << 18}) {
    std::mt19937 random(count);
    for (const float zeros : {-9.0F, 1.0F, 9.0F}) {  // none, most and all
      std::vector<float> values(count);
      for (float& value : values) value = normal(random) < zeros ? 0 : std::sinh(9 * normal(random));
      if (count > 1) values[0] = -(values[1] = INFINITY);
      std::vector<float> expected = values;
      std::ranges::sort(expected);
      for (const int threads : {1, 3, 16}) ASSERT_EQ(sorted_in_parts(values, threads), expected);
    }
  }
}

}  // namespace
}  // namespace wavefold::test
