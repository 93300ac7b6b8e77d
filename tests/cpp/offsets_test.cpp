#include <complex>

#include "support.hpp"

namespace wavefold::test {
namespace {

constexpr offsets::Offset kShift{1.3F, -2.6F};

/// A sum of plane waves, so that it can be moved exactly.
Array waves(int side, offsets::Offset shift) {
  std::mt19937 random(side);
  std::uniform_real_distribution<float> slope(-2.4F, 2.4F);
  const Array image({side, side}, DType::complex64);
  auto* samples = image.data<std::complex<float>>();
  std::fill_n(samples, image.size(), 0);
  for (int wave = 0; wave < 40; ++wave) {
    const offsets::Offset k{slope(random), slope(random)};
    for (int y = 0; y < side; ++y) {
      for (int x = 0; x < side; ++x)
        samples[y * side + x] +=
            std::polar(1.0F, k.row * (y - shift.row) + k.col * (x - shift.col) + wave * wave);
    }
  }
  return image;
}

using DenseOffsets = OnDevice;

/// Between them these take every way through the kernels, for the sanitizers' sake.
TEST_P(DenseOffsets, FindAKnownShift) {
  using namespace offsets;
  const Grid two{.skip = {9, 9}, .count = {1, 2}};
  const std::vector<Options> cases{
      {.grid = two},
      {.window = {29, 38},
       .search = {5, 7},
       .grid = two,
       .deramp = Deramp::tops,
       .interpolation = Interpolation::sinc},
      {.window = {160, 144}, .search = {6, 6}, .grid = two},
      {.window = {32, 32},
       .search = {3, 3},
       .grid = {.margin = 8, .count = {1, 2}},
       .prefilter = Prefilter::wallis,
       .coarse_search = Pair{8, 8}},
      {.window = {32, 32}, .search = {5, 5}, .grid = {.skip = {32, 32}, .margin = 8}, .deform = 1},
      {.window = {29, 38}, .search = {5, 7}, .grid = two, .estimator = Estimator::ampcor},
      {.window = {40, 40}, .search = {5, 5}, .grid = two, .deramp = Deramp::magnitude}};
  const Array first = waves(180, {});
  const Array second = waves(180, kShift);
  first.data<std::complex<float>>()[25 * 180 + 21] = 0;
  Image reference(first);
  reference.nodata = 0;
  for (const Options& options : cases) {
    const float tolerance = options.deramp == Deramp::magnitude ? 0.25F : 0.03F;  // magnitudes alias
    for (const Match& match : dense(reference, second, options, execution_).matches) {
      EXPECT_NEAR(match.total().row, kShift.row, tolerance) << options.window.row;
      EXPECT_NEAR(match.total().col, kShift.col, tolerance) << options.window.row;
    }
  }
}

TEST_P(DenseOffsets, GradeASurface) {
  const std::array surface{0.0F, 0.5F, 0.0F, 0.25F, 0.75F, 0.25F, 0.0F, 0.5F, 0.0F};
  const ArrayView view(surface.data(), {1, 3, 3});
  EXPECT_FLOAT_EQ(offsets::snr(view, 21, execution_).front(), 0.5625F * 8 / 0.625F);
  // The curvatures are 0.5 and 1, and 1 - peak is 0.25.
  const offsets::Covariance covariance = offsets::covariance(view, 100, execution_).front();
  EXPECT_FLOAT_EQ(covariance.rows, (1 + 0.125F) / 100);
  EXPECT_FLOAT_EQ(covariance.columns, (0.5F + 0.03125F) / 100);
}

WAVEFOLD_ON_EVERY_DEVICE(DenseOffsets);

}  // namespace
}  // namespace wavefold::test
