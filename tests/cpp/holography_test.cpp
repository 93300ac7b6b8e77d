// Between them these run every kernel of the field, for the sanitizers' sake.

#include <complex>

#include "support.hpp"

namespace wavefold::test {
namespace {

namespace holo = holography;

constexpr holo::Optics kOptics{.pitch = {2, 2.5}, .wavelength = 0.5};
constexpr Pair kFrame{75, 94};
constexpr double kDepth = 300;

/// `value(y, x)` at each pixel, in the type that it gives.
template <class Value>
Array image_of(const Value& value) {
  using Pixel = decltype(value(0, 0));
  Array image({kFrame.row, kFrame.col}, dtype_of<Pixel>());
  for (int i = 0; i < image.size(); ++i) image.data<Pixel>()[i] = value(i / kFrame.col, i % kFrame.col);
  return image;
}

double spot(int y, int x, double width) { return std::exp(-std::pow(std::hypot(y - 35, x - 50) / width, 2)); }

using Holography = OnDevice;

TEST_P(Holography, FindsTheDepthOfASpot) {
  const Array object = image_of([](int y, int x) { return spot(y, x, 1.5); });
  const Array field =
      holo::propagate(object, kDepth, kOptics, {{.padding = holo::Padding::mean}}, execution_);
  EXPECT_NEAR(holo::autofocus(field, {0, 500}, kOptics, {.samples = 9}, execution_).depth, kDepth, 1);
  EXPECT_EQ(holo::depth_by_sharpness(field, {0, 500}, kOptics, {.steps = 10}, execution_).depth, kDepth);
  EXPECT_NEAR(holo::depth_by_axis_transform(field, {-900, 900}, kOptics, 0.05, execution_).depth, kDepth, 1);
  EXPECT_LT(
      relative_error(holo::in_form(holo::ifft(holo::fft(object, execution_), execution_), holo::Form::real),
                     values_of(object)),
      1e-6);
}

TEST_P(Holography, ReconstructsAStackOfOffAxisFrames) {
  const auto frame_of = [](double height) {
    return image_of([=](int y, int x) {
      return static_cast<float>(2 + std::cos(1.9 * y + 1.5 * x + height * spot(y, x, 16)));
    });
  };
  const Array background = frame_of(0);
  const Array frame = frame_of(5);
  ArrayView frames(frame.data(), {3, kFrame.row, kFrame.col});
  frames.strides[0] = 0;
  holo::Reconstructor plan(frames,
                           {.optics = kOptics,
                            .background = {background},
                            .sideband = {.conjugate = true},
                            .depth = 0,
                            .flatten = holo::FlattenOptions{}},
                           execution_);
  const holo::Reconstruction result = plan.run(frames);
  EXPECT_EQ(result.residues, 0);
  EXPECT_NEAR(compare::value_at_wrap(result.phase, {2, 35, 50}), 5, 0.05);
  EXPECT_NEAR(compare::value_at_wrap(result.amplitude, {1, 35, 50}), 1, 0.1);
}

TEST_P(Holography, RemovesATwinAndFindsPhaseSteps) {
  const Array object = image_of([](int y, int x) { return static_cast<float>(1 - 0.8 * spot(y, x, 3)); });
  const Array hologram = holo::propagate(
      object, kDepth, kOptics, {{.padding = holo::Padding::none}, holo::Form::intensity}, execution_);
  const Array clean = holo::remove_twin(hologram, kDepth, kOptics, {.iterations = 100}, execution_);
  EXPECT_LT(relative_error(holo::in_form(clean, holo::Form::amplitude), values_of(object)), 0.01);

  const Array steps({3, kFrame.row, kFrame.col});
  for (int i = 0; i < steps.size(); ++i) {
    const int step = i / kFrame.col / kFrame.row;
    steps.data()[i] = static_cast<float>(2 + std::cos(0.4 * (i % kFrame.col) - 2 * step));
  }
  EXPECT_NEAR(holo::estimate_shifts(steps, {}, 10, execution_)[1], 2, 0.02);
}

WAVEFOLD_ON_EVERY_DEVICE(Holography);

}  // namespace
}  // namespace wavefold::test
