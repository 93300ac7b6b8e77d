#include "core/devices.hpp"
#include "engine/queue.hpp"
#include "support.hpp"

namespace wavefold::test {
namespace {

class Sorting : public OnDevice {};
WAVEFOLD_ON_EVERY_DEVICE(Sorting);

TEST_P(Sorting, GivesTheSameValuesRising) {
  const auto queue = engine::make_queue(resolve(execution_.device), 2);
  for (const int count : {1, 300, 70001, 1 << 18}) {
    std::mt19937 random(count);
    for (const float zeros : {0.0F, 3.0F, 9.0F}) {  // none, most and all
      std::vector<float> rising(count);
      for (int i = 0; i < count; ++i) {
        const double deviations = 8.0 * i / count - 4;
        rising[i] = std::abs(deviations) < zeros ? 0 : static_cast<float>(std::sinh(9 * deviations));
      }
      if (count > 1) rising.front() = -(rising.back() = INFINITY);
      std::vector<float> shuffled = rising;
      std::ranges::shuffle(shuffled, random);
      ASSERT_EQ(queue->download_sorted(queue->upload(shuffled).get(), count), rising);
    }
  }
}

}  // namespace
}  // namespace wavefold::test
