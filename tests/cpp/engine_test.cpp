#include <atomic>
#include <numbers>

#include "core/parallel.hpp"
#include "engine/exact_fft.hpp"
#include "engine/lengths.hpp"
#include "support.hpp"

namespace wavefold::test {
namespace {

class Lengths : public OnDevice {
 protected:
  void check(const Shape& shape) const {
    const Array image = random_array(shape);
    const Array kernel = random_array({2, 3, 2}, 1);
    const Array result = convolve(image, kernel, {.boundary = Boundary::circular}, execution_);
    EXPECT_LT(relative_error(result, direct_convolution(values_of(image), shape, kernel)), 1e-6)
        << testing::PrintToString(shape);
  }
};
WAVEFOLD_ON_EVERY_DEVICE(Lengths);

TEST_P(Lengths, AlongZ) {
  for (const int length : engine::kFusedLengths) check({length, 2, 8});
}

TEST_P(Lengths, AlongY) {
  for (const int length : engine::kFusedLengths) check({2, length, 8});
}

TEST_P(Lengths, AlongX) {
  for (const int length : engine::kFusedLengths) check({1, 10, 2 * length});
}

TEST(ExactFft, EqualsTheDefiningSum) {
  for (const int length : {1, 2, 9, 13, 16, 17, 143, 256, 2 * 37, 19 * 23}) {
    const std::vector<double> values = values_of(random_array({length}));
    std::vector<std::complex<double>> spectrum(values.begin(), values.end());
    engine::exact_fft(spectrum, {length}, engine::Sign::forward);
    for (int k = 0; k < length; ++k) {
      std::complex<double> sum = 0;
      for (int n = 0; n < length; ++n)
        sum += std::polar(values[n], -2 * std::numbers::pi * (k * n % length) / length);
      EXPECT_LT(std::abs(spectrum[k] - sum), 1e-13 * length) << length << ", bin " << k;
    }
  }
}

TEST(ParallelFor, VisitsEachIndexOnceEvenWhenNested) {
  std::vector<std::atomic<int>> visits(400);
  parallel_for(20, 4, [&](std::int64_t outer, int /*worker*/) {
    parallel_for(20, 3, [&](std::int64_t inner, int /*worker*/) { ++visits[20 * outer + inner]; });
  });
  EXPECT_EQ(std::count(visits.begin(), visits.end(), 1), 400);
}

TEST(ParallelFor, RethrowsAFailure) {
  const auto fail_once = [](std::int64_t index, int /*worker*/) {
    if (index == 7) throw DeviceError("seven");
  };
  EXPECT_THROW(parallel_for(100, 4, fail_once), DeviceError);
}

}  // namespace
}  // namespace wavefold::test
