#include "workflows/demo.hpp"

#include <cmath>
#include <complex>
#include <numbers>
#include <random>

#include "workflows/offsets/plot.hpp"
#include "workflows/offsets/products.hpp"

namespace wavefold::workflows {
namespace {

using Sample = std::complex<float>;

constexpr int kScene = 768;

/// An ice stream that runs down the middle, and turns a little to the right.
RowCol<double> flow_at(double column) {
  const double speed = std::exp(-std::pow((column - kScene / 2.0) / 240, 2));
  return {0.3 + 1.6 * speed, -0.2 + 0.5 * speed};
}

/// Scatterers on the pixels, as a radar sees them whose band is 0.8 of its sampling rate. Each column of the
/// image shows them moved by `shift(column)`.
template <class Shift>
Array focused(const std::vector<Sample>& scatterers, const Shift& shift) {
  constexpr int kReach = 8;
  const auto response = [](double distance) {
    const double angle = std::numbers::pi * distance;
    const double taper =
        std::abs(distance) < kReach - 2 ? std::pow(std::cos(angle / (2 * kReach - 4)), 2) : 0;
    return static_cast<float>(taper * (angle == 0 ? 1 : std::sin(0.8 * angle) / (0.8 * angle)));
  };
  Array image({kScene, kScene}, DType::complex64);
  for (int x = 0; x < kScene; ++x) {
    std::vector<Sample> column(kScene);
    for (int k = -kReach; k <= kReach; ++k) {
      const float weight = response(k + shift(x).col);
      for (int y = 0; y < kScene; ++y) column[y] += weight * scatterers[wrap(x + k, kScene) * kScene + y];
    }
    std::vector<Sample> result(kScene);
    for (int k = -kReach; k <= kReach; ++k) {
      const float weight = response(k + shift(x).row);
      for (int y = 0; y < kScene; ++y) result[y] += weight * column[wrap(y + k, kScene)];
    }
    for (int y = 0; y < kScene; ++y) image.data<Sample>()[y * kScene + x] = result[y];
  }
  return image;
}

/// The coherence falls from 0.95 at the top to 0.5 at the bottom.
std::array<Array, 2> radar_pair() {
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed): the same scene every time
  std::normal_distribution<float> normal;
  std::vector<Sample> before;
  std::vector<Sample> after;
  for (int i = 0; i < kScene * kScene; ++i) {
    const float coherence = 0.95F - 0.45F * static_cast<float>(i % kScene) / kScene;
    const auto draw = [&] { return Sample{normal(random), normal(random)}; };
    before.push_back(draw());
    after.push_back(coherence * before.back() + std::sqrt(1 - coherence * coherence) * draw());
  }
  return {focused(before, [](int /*column*/) { return RowCol<double>{}; }), focused(after, flow_at)};
}

struct Accuracy {
  double error = 0;      ///< RMS per axis.
  double in_sigmas = 0;  ///< RMS of the error over the stated standard deviation.

  explicit Accuracy(const offsets::Field& field) {
    const auto count = 2 * static_cast<double>(field.matches.size());
    for (const offsets::Match& match : field.matches) {
      RowCol<double> miss = match.total().as<double>();
      for (int x = 0; x < match.window.col; ++x)
        miss = miss - flow_at(match.corner.col + x) / match.window.col;
      const offsets::Covariance stated = match.estimate.covariance;
      error += (miss.row * miss.row + miss.col * miss.col) / count;
      in_sigmas += (miss.row * miss.row / stated.rows + miss.col * miss.col / stated.columns) / count;
    }
    error = std::sqrt(error);
    in_sigmas = std::sqrt(in_sigmas);
  }
};

}  // namespace

Report offsets_demo(Job& job) {
  start_demo(job, "offsets.svg");
  OffsetResult result{.options = {.window = {48, 48}, .search = {8, 8}, .grid = {.skip = {24, 24}}}};
  const io::ImageInfo info{.shape = {kScene, kScene}, .axes = "YX", .dtype = DType::complex64};
  std::array images{job.start_image(job.output / "reference.npy", info),
                    job.start_image(job.output / "secondary.npy", info)};
  result.field = offsets::lay_out(info.shape, result.options);
  OffsetFiles files(job, job.output / "offsets", result);

  const std::array pair = radar_pair();
  offsets::Options classic = result.options;
  classic.estimator = offsets::Estimator::ampcor;
  classic.deramp = offsets::Deramp::magnitude;
  const Accuracy theirs(offsets::dense(pair[0], pair[1], classic, job.execution));
  const auto start = Clock::now();
  result.field = offsets::dense(pair[0], pair[1], result.options, job.execution);
  const double seconds = seconds_since(start);
  const Accuracy ours(result.field);

  for (int side = 0; side < 2; ++side) images.at(side).write({}, pair.at(side));
  files.write();
  for (io::Writer& image : images) image.commit();
  if (job.plots()) {
    // The figure asks for whole rows, and an image this small all at once.
    const Source reference{info.shape, info.dtype, [&](const Box& /*whole*/) { return pair[0]; }};
    job.plot(offsets_figure("A synthetic ice stream in radar speckle", result, reference));
  }
  const std::string device = result.field.workers.front().name();
  return job.finish(
      {{"output", job.output.string()},
       {"shape", json_of(result.field.shape)},
       {"error", ours.error},
       {"error_over_sigma", ours.in_sigmas},
       {"ampcor_error", theirs.error},
       {"ampcor_error_over_sigma", theirs.in_sigmas},
       {"device", device},
       {"seconds", seconds}},
      formatted("A synthetic ice stream was tracked in a radar pair of {} pixels.\nerror    {:.2g} px RMS, "
                "which is {:.1f} times the stated error\n         {:.3f} px and {:.1f} times with ISCE's "
                "defaults (ampcor on magnitudes)\ntime     {} for {} windows on {}{}",
                shape_text(info.shape), ours.error, ours.in_sigmas, theirs.error, theirs.in_sigmas,
                duration_text(seconds), result.field.matches.size(), device, demo_files_text(job)));
}

}  // namespace wavefold::workflows
