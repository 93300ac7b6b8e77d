// Between them these run every kernel of the field, for the sanitizers' sake.

#include "support.hpp"

namespace wavefold::test {
namespace {

/// Smooth, with a mean of 0, and within a ball.
Array particle_of(const Shape& shape) {
  const Array smooth =
      compare::filtered(random_array(shape), {.band = compare::Band{0.04, 0.2}}, {.device = Device::cpu()});
  const Array ball = compare::sphere(shape, 5, 3);
  std::transform(smooth.data(), smooth.data() + smooth.size(), ball.data(), smooth.data(), std::multiplies{});
  return smooth;
}

using Comparison = OnDevice;

TEST_P(Comparison, ScoresAMapAgainstItself) {
  for (const Shape& shape : {Shape{12, 16, 20}, Shape{9, 11, 13}}) {
    const Array map = random_array(shape);
    const Array mask = compare::sphere(shape, 4, 1);
    const Array standard = compare::normalize(map, {.mask = mask}, execution_);
    EXPECT_NEAR(compare::ccc(map, standard, mask, execution_), 1, 1e-9);
    EXPECT_NEAR(compare::stats(standard, mask, execution_).variance, 1, 1e-6);
    EXPECT_NEAR(compare::dot(map, map, {.normalize = true}, execution_), 1, 1e-12);
    EXPECT_GT(compare::ccc_tomo(map, standard, {.mask = mask}, execution_), 10);
    EXPECT_NEAR(compare::fsc_tomo(map, standard, {.tilt_range_a = compare::TiltRange{-40, 40}, .sigmas = 0},
                                  execution_),
                1, 1e-6);
    EXPECT_FALSE(compare::fsc(map, standard, {}, execution_).resolution(0.999).crosses);
  }
}

TEST_P(Comparison, FindsWhereHalfMapsStopAgreeing) {
  const Shape shape{30, 30, 30};
  const Array signal =
      compare::filtered(random_array(shape), {.band = compare::Band{0.01, 0.25, 0, 0}}, execution_);
  const std::array halves{compare::normalize(random_array(shape, 1), {.divisor = 3}),
                          compare::normalize(random_array(shape, 2), {.divisor = 3})};
  for (const Array& half : halves)
    std::transform(half.data(), half.data() + half.size(), signal.data(), half.data(), std::plus{});
  const Array mask = compare::sphere(shape, 10, 5);
  const auto result = compare::postprocess(
      halves[0], halves[1],
      {.pixel_size = 2, .mask = mask, .sharpen = compare::SharpenOptions{.fit_from = 30}}, execution_);
  EXPECT_NEAR(result.resolution, 8, 1.5);
  const auto local = compare::local_resolution(halves[0], halves[1],
                                               {.pixel_size = 2, .sampling = 14, .filter = true}, execution_);
  EXPECT_NEAR(compare::value_at_wrap(local.resolution, {15, 15, 15}), 8, 2);
  EXPECT_GT(compare::ccc(local.filtered, signal, mask, execution_), 0.9);
}

TEST_P(Comparison, AlignsAndAverages) {
  const Array reference = particle_of({21, 22, 23});
  const compare::Pose truth = compare::pose_from({{30, 50, 110}, {1, -2, 0}}, compare::Convention::relion);
  const Array particle = compare::transform(reference, truth, execution_);
  const compare::Pose rough{.rotation = compare::rotation_from({35, 44, 107}, compare::Convention::relion)};
  for (const compare::Score score :
       {compare::Score::constrained, compare::Score::ccc, compare::Score::fsc_tomo}) {
    const auto poses =
        compare::align(particle, reference,
                       {.rotations = {compare::kIdentity}, .score = score, .initial = {rough}}, execution_);
    EXPECT_LT(compare::angle_between(poses[0].rotation, truth.rotation), 1);
    EXPECT_GT(
        compare::ccc(compare::average(compare::Particles::of(particle), poses, {}, execution_), reference),
        0.99);
  }
}

TEST_P(Comparison, MatchesAPartOfTheTomogram) {
  const Array tomogram = random_array({30, 45, 61});
  const ArrayView part = ArrayView(tomogram).part({{10, 20, 31}, {12, 12, 13}});
  const compare::MatchOptions options{
      .rotate_mask = true,
      .rotations = {compare::rotation_from({0, 90, 0}, compare::Convention::tom), compare::kIdentity},
      .filter = {.band = compare::Band{0, 1}}};
  for (const Shape& block : {Shape{}, Shape{32}}) {
    execution_.block = block;
    const compare::Matches found = compare::match_template(tomogram, part, options, tomogram, execution_);
    const auto peaks = compare::find_peaks(found.score, {.radius = 3, .cutoff = 0.9});
    ASSERT_EQ(peaks.size(), 1);
    EXPECT_EQ(peaks[0].position, (std::array<std::int64_t, 3>{37, 26, 16}));
    EXPECT_NEAR(peaks[0].score, 1, 1e-5);
    EXPECT_EQ(compare::value_at_wrap(found.index, {16, 26, 37}), 1);
  }
}

WAVEFOLD_ON_EVERY_DEVICE(Comparison);

}  // namespace
}  // namespace wavefold::test
