#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "core/portable.hpp"
#include "engine/volume.hpp"
#include "wavefold/wavefold.hpp"

namespace wavefold::test {

/// Runs a test on the CPU and on the GPU, or skips it visibly.
class OnDevice : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (execution_.device.is_cuda() && !cuda_unavailable_reason().empty()) {
      GTEST_SKIP() << "no GPU: " << cuda_unavailable_reason();
    }
  }

  Execution execution_{.device = Device::parse(GetParam())};
};

#define WAVEFOLD_ON_EVERY_DEVICE(Suite)                                  \
  INSTANTIATE_TEST_SUITE_P(Every, Suite, testing::Values("cpu", "cuda"), \
                           [](const auto& each) { return each.param; })

/// Values from 1 to 2.
inline Array random_array(const Shape& shape, unsigned seed = 0) {
  std::mt19937 random(seed);
  Array array(shape);
  std::generate_n(array.data(), array.size(),
                  [&] { return std::uniform_real_distribution(1.0F, 2.0F)(random); });
  return array;
}

inline std::vector<double> values_of(const ArrayView& view) {
  const Array array = to_host(view);
  return {array.data(), array.data() + array.size()};
}

inline double relative_error(const ArrayView& result, const std::vector<double>& expected) {
  const std::vector<double> values = values_of(result);
  double error = 0;
  double norm = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    error += std::pow(values.at(i) - expected[i], 2);
    norm += std::pow(expected[i], 2);
  }
  return std::sqrt(error / norm);
}

/// Circular convolution by its definition, or with `sign` -1 its adjoint.
inline std::vector<double> direct_convolution(const std::vector<double>& image, const Shape& shape,
                                              const Array& kernel, int sign = 1) {
  const engine::Extent n = engine::extent_of(shape);
  const engine::Extent k = engine::extent_of(kernel.shape());
  std::vector<double> out(image.size());
  for (int tap = 0; tap < k.z * k.y * k.x; ++tap) {
    for (int at = 0; at < n.z * n.y * n.x; ++at) {
      const int z = wrap(at / n.x / n.y + sign * (k.z / 2 - tap / k.x / k.y), n.z);
      const int y = wrap(at / n.x % n.y + sign * (k.y / 2 - tap / k.x % k.y), n.y);
      const int x = wrap(at % n.x + sign * (k.x / 2 - tap % k.x), n.x);
      out[at] += kernel.data()[tap] * image[(z * n.y + y) * n.x + x];
    }
  }
  return out;
}

}  // namespace wavefold::test
