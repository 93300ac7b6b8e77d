#include "core/recycler.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <optional>

namespace wavefold::test {
namespace {

constexpr std::int64_t kFloats = 5 << 20;

Array filled(const Recycler& recycler, float value, std::int64_t count = kFloats) {
  Array array = recycler.result({count}, DType::float32);
  std::fill_n(array.data(), count, value);
  return array;
}

bool holds_only(const Array& array, float value) {
  return std::count(array.data(), array.data() + array.size(), value) == array.size();
}

TEST(Recycler, ReusesAResultOnlyOnceItsLastCopyIsDropped) {
  const Recycler recycler(1);
  Array first = filled(recycler, 1);
  const float* const place = first.data();
  Array copy = first.reshaped({1, kFloats});
  first = {};
  const Array second = filled(recycler, 2);
  EXPECT_TRUE(holds_only(copy, 1));

  copy = {};
  const Array between({kFloats});  // it would get that place if the heap had it
  const Array third = filled(recycler, 3);
  EXPECT_EQ(third.data(), place);
  EXPECT_TRUE(holds_only(second, 2));
  EXPECT_TRUE(holds_only(third, 3));
}

TEST(Recycler, ResultsOutliveItAndMayChangeTheirSize) {
  std::optional<Recycler> recycler(std::in_place, 2);
  Array small = filled(*recycler, 1);
  const Array large = filled(*recycler, 2, 2 * kFloats);
  small = {};
  const Array again = filled(*recycler, 3, 2 * kFloats);
  recycler.reset();
  EXPECT_TRUE(holds_only(large, 2));
  EXPECT_TRUE(holds_only(again, 3));
}

}  // namespace
}  // namespace wavefold::test
