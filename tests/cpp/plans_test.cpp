#include <thread>

#include "support.hpp"

namespace wavefold::test {
namespace {

class Plans : public OnDevice {
 protected:
  Array psf_ = psf::gaussian({1.0, 1.2, 0.8}, {3, 5, 3});
};
WAVEFOLD_ON_EVERY_DEVICE(Plans);

TEST_P(Plans, RichardsonLucyEqualsDirectSums) {
  for (const Shape& shape : {Shape{6, 10, 16}, Shape{5, 7, 11}}) {
    const Array image = random_array(shape);
    std::vector<double> estimate(image.size(), 1.0);
    for (int iteration = 0; iteration < 10; ++iteration) {
      std::vector<double> ratio = direct_convolution(estimate, shape, psf_);
      std::ranges::transform(values_of(image), ratio, ratio.begin(), std::divides{});
      std::ranges::transform(estimate, direct_convolution(ratio, shape, psf_, -1), estimate.begin(),
                             std::multiplies{});
    }
    const DeconvolveOptions options{
        .iterations = 10, .boundary = Boundary::circular, .acceleration = Acceleration::none};
    EXPECT_LT(relative_error(deconvolve(image, psf_, options, execution_), estimate), 1e-5);
  }
}

TEST_P(Plans, EveryMethodLeavesAFlatImageFlat) {
  const std::vector<std::uint16_t> flat(7 * 13 * 19, 500);
  for (const Boundary boundary : {Boundary::free, Boundary::mirror, Boundary::circular}) {
    for (DeconvolveOptions options : {DeconvolveOptions{},
                                      {.acceleration = Acceleration::biggs_andrews},
                                      {.back_projector = BackProjector::wiener_butterworth},
                                      {.tolerance = 0.01},
                                      {.total_variation = 0.002}}) {
      options.iterations = 4;
      options.boundary = boundary;
      const Array result = deconvolve({flat.data(), {7, 13, 19}}, psf_, options, execution_);
      EXPECT_LT(relative_error(result, std::vector(flat.size(), 500.0)), 1e-2);
    }
  }
}

TEST_P(Plans, WorkInPlaceAndOnTheDevicesOwnMemory) {
  const Array image = random_array({5, 9, 14});
  const std::vector<double> expected = direct_convolution(values_of(image), image.shape(), psf_);
  Convolver plan(image.shape(), psf_, {.boundary = Boundary::circular}, execution_);
  const Array resident(image.shape(), DType::float32, execution_.device);
  plan.run(image, resident);
  EXPECT_LT(relative_error(resident, expected), 1e-6);
  plan.run(resident, resident);
  EXPECT_LT(relative_error(resident, direct_convolution(expected, image.shape(), psf_)), 1e-6);
}

TEST_P(Plans, ServeSeveralThreads) {
  const Shape shape{6, 20, 24};
  Convolver plan(shape, psf_, {.boundary = Boundary::circular}, execution_);
  std::vector<std::jthread> callers(4);
  for (unsigned seed = 0; seed < 4; ++seed) {
    callers[seed] = std::jthread([&, seed] {
      const Array image = random_array(shape, seed);
      const Array result(shape);
      plan.run(image, result);
      EXPECT_LT(relative_error(result, direct_convolution(values_of(image), shape, psf_)), 1e-6);
    });
  }
}

TEST_P(Plans, OutliveACancelledJob) {
  const Array image = random_array({6, 12, 12});
  Deconvolver plan(image.shape(), psf_, {}, execution_);
  const Array result(image.shape());
  EXPECT_THROW(plan.run(image, result, [](int /*done*/, int /*total*/) { throw std::range_error("stop"); }),
               std::range_error);
  EXPECT_EQ(plan.run(image, result).iterations, choose_iterations(image, psf_, {}, execution_));
  EXPECT_EQ(values_of(result), values_of(deconvolve(image, psf_, {}, execution_)));
}

TEST_P(Plans, RefuseAJobBeyondMemory) {
  EXPECT_THROW(Deconvolver({20000, 20000, 20000}, psf_, {}, execution_), MemoryError);
}

}  // namespace
}  // namespace wavefold::test
