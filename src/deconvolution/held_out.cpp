#include "deconvolution/held_out.hpp"

#include <future>

#include "core/parallel.hpp"
#include "deconvolution/noise_leak.hpp"
#include "deconvolution/richardson_lucy.hpp"

namespace wavefold::deconvolution {
namespace {

constexpr const char* kTrial = "choosing the count of iterations";

/// The bricks lie along z of one image, with room for the PSF between them, so that one plan runs them in
/// step.
int pitch_of(const Sample& sample, const Problem& problem) {
  return sample.extent().z + problem.psf().extent.z - 1;
}

Problem with_free_edges(const Problem& problem) {
  DeconvolveOptions options = problem.settled;
  options.boundary = Boundary::free;
  options.back_projector = BackProjector::matched;
  return {problem.psfs, options};
}

RichardsonLucy trial_of(const Sample& sample, const Problem& problem) {
  Extent stack = sample.extent();
  stack.z += static_cast<int>(sample.bricks.size() - 1) * pitch_of(sample, problem);
  return {stack, problem, true};
}

/// Only the middle of the brick with the most variance; false if that is too small already.
bool shrink(Sample& sample) {
  if (sample.bricks.size() > 1) {
    sample.bricks.erase(sample.bricks.begin(), sample.bricks.end() - 1);
    return true;
  }
  Sample::Brick& brick = sample.bricks.front();
  Box half = Box::whole(brick.values.shape());
  const auto axis = std::ranges::max_element(half.shape) - half.shape.begin();
  if (half.shape[axis] < 16) return false;
  half.origin[axis] = half.shape[axis] / 4;
  half.shape[axis] /= 2;
  brick.first_plane += static_cast<int>(half.origin[0]);
  brick.values = to_host(ArrayView(brick.values).part(half));
  return true;
}

bool is_hidden(std::uint64_t index) {
  index = (index ^ index >> 16U) * 0x9E3779B97F4A7C15U;
  index = (index ^ index >> 29U) * 0xBF58476D1CE4E5B9U;
  return (index >> 32U) % 5 == 0;
}

struct BrickMoments {
  double mean = 0;
  double weight = 0;  ///< Its draws over its energy, so that dim bricks count as much as bright ones.
};

BrickMoments moments_of(const Sample::Brick& brick) {
  const std::span values(brick.values.data(), brick.values.size());
  double count = 0;
  double sum = 0;
  double energy = 0;
  for (const float value : values) {
    count += std::isnan(value) ? 0 : 1;
    sum += std::isnan(value) ? 0 : value;
  }
  const double mean = sum / std::max(count, 1.0);
  for (const float value : values) energy += std::isnan(value) ? 0 : (value - mean) * (value - mean);
  return {.mean = mean, .weight = energy > 0 ? brick.draws / energy : 0};
}

/// The sample as one image, with a fifth of its voxels hidden.
struct Stacked {
  Measurement data;
  Array values;
  std::vector<BrickMoments> moments;
  double hidden = 0;  ///< The voxels that are scored.
  double fitted = 0;

  Stacked(const Sample& sample, int pitch, int threads) : moments(sample.bricks.size()) {
    const Extent extent = sample.extent();
    const std::int64_t plane = std::int64_t{extent.y} * extent.x;
    values = Array({(std::ssize(moments) - 1) * pitch + extent.z, extent.y, extent.x});
    data = {.image = values,
            .levels = sample.levels,
            .marks = Array(values.shape(), DType::uint8),
            .has_gaps = true};
    parallel_for(std::ssize(moments), threads, [&](std::int64_t index, int /*worker*/) {
      moments[index] = moments_of(sample.bricks[index]);
    });
    std::vector<std::array<int, 2>> scored(values.shape()[0]);
    parallel_for(std::ssize(scored), threads, [&](std::int64_t z, int /*worker*/) {
      float* out = values.data() + z * plane;
      VoxelMark* marks = data.marks.data<VoxelMark>() + z * plane;
      std::fill_n(out, plane, NAN);
      std::fill_n(marks, plane, VoxelMark::empty);
      if (z % pitch >= extent.z) return;
      const std::int64_t first = z % pitch * plane;
      std::copy_n(sample.bricks[z / pitch].values.data() + first, plane, out);
      std::array<int, 2> counts{};
      for (std::int64_t i = 0; i < plane; ++i) {
        const bool hides = is_hidden(first + i);
        const bool is_scored = out[i] < sample.levels.ceiling;
        if (is_scored || (!hides && !std::isnan(out[i])))
          marks[i] = hides ? VoxelMark::hidden : VoxelMark::measured;
        counts.at(hides ? 0 : 1) += is_scored ? 1 : 0;
      }
      scored[z] = counts;
    });
    for (const auto& counts : scored) {
      hidden += counts[0];
      fitted += counts[1];
    }
    // A plane between two bricks is the padding of the nearer one.
    for (int z = 0; z < values.shape()[0]; ++z) {
      const int index = (z + (pitch - extent.z) / 2) / pitch;
      data.depths.push_back(sample.bricks[index].first_plane +
                            std::clamp(z - index * pitch, 0, extent.z - 1));
    }
  }

  /// As `HeldOutRatio` and `Spread` take it.
  [[nodiscard]] Array weights(int pitch, double background, double unit) const {
    const std::int64_t width = values.shape()[2];
    Array table({values.shape()[0], 2, width});
    for (std::int64_t z = 0; z < table.shape()[0]; ++z) {
      const BrickMoments& brick = moments[z / pitch];
      std::fill_n(table.data() + 2 * z * width, width, static_cast<float>(brick.weight * unit * unit));
      std::fill_n(table.data() + (2 * z + 1) * width, width,
                  static_cast<float>(std::max(brick.mean - background, 0.0) / unit));
    }
    return table;
  }
};

}  // namespace

bool fits_held_out(const Sample& sample, const Problem& problem, const blocks::Resources& resources) {
  const RichardsonLucy trial = trial_of(sample, with_free_edges(problem));
  const auto on_host = 9.0 * static_cast<double>(voxel_count(sample.extent()) * std::ssize(sample.bricks));
  return !resources.shortfall({resources.best_config()}, trial.grid(),
                              {.plan = trial.needs(kTrial), .shared_bytes = on_host});
}

HeldOutRun run_held_out(Sample sample, const Problem& given, const blocks::Resources& resources) {
  const Problem problem = with_free_edges(given);
  while (!fits_held_out(sample, problem, resources) && shrink(sample)) {
  }
  // The host measures the noise while the trial is prepared.
  const int threads = resources.threads();
  auto measured_leak = std::async(threads > 1 ? std::launch::async : std::launch::deferred, noise_leak,
                                  std::cref(sample), threads);
  const int pitch = pitch_of(sample, problem);
  const Stacked stacked(sample, pitch, threads);
  constexpr int kFewestHidden = 20;
  const bool is_flat = std::ranges::max(stacked.moments, {}, &BrickMoments::weight).weight == 0;
  if (is_flat && problem.settled.background == 0) return {};  // the start is the answer
  if (is_flat || stacked.hidden < kFewestHidden || stacked.fitted == 0) return {.iterations = 25};
  double draws = 0;
  for (const Sample::Brick& brick : sample.bricks) draws += brick.draws;

  RichardsonLucy trial = trial_of(sample, problem);
  trial.allocate(resources.best_config(), problem, kTrial);
  trial.load(stacked.data);
  const Array table = stacked.weights(pitch, problem.settled.background, trial.unit());
  const engine::Volume weights = trial.backend().make_volume(engine::extent_of(table.shape()));
  trial.backend().write(weights, table);
  const double leak = measured_leak.get();

  // A PSF that is too wide lets the loss fall for ever while spots collapse, so late iterations must pay
  // their way. Without acceleration everything takes about four times as long.
  const int stretch = problem.settled.acceleration == Acceleration::none ? 4 : 1;
  const int patience = 4 * stretch;
  const int last_free = 21 * stretch;
  const int most = 50 * stretch;
  // The first loss is the start's. Where an offset outweighs the specimen, the first update disturbs a start
  // that was close, so patience counts from the best of the later ones.
  HeldOutRun run{.iterations = 2};
  double least_score = INFINITY;
  double penalty = 0;
  double spread = 0;
  for (int count = 1; count <= std::min(run.iterations + patience, most); ++count) {
    CancelScope::poll();
    const engine::Sums sums = trial.iterate_held_out(weights);
    const double held_out = sums[HeldOutRatio::kHidden] / stacked.hidden;
    const double fitted = sums[HeldOutRatio::kFitted] / stacked.fitted;
    // Interpolation lets a voxel's noise be predicted from its neighbours, which flatters the hidden ones.
    const double loss = std::max(held_out + leak * (held_out - fitted), held_out / 4);
    run.losses.push_back(loss * (stacked.hidden + stacked.fitted) / draws);
    if (count >= last_free) {
      const double before = std::exchange(spread, trial.spread(weights));
      if (count > last_free) penalty += 0.02 / stretch + (spread > before ? std::log(spread / before) : 0);
    }
    if (const double score = std::log(loss) + penalty; count > 1 && score < least_score) {
      least_score = score;
      run.iterations = count;
    }
  }
  if (run.losses.front() <= run.loss()) run.iterations = 1;
  return run;
}

}  // namespace wavefold::deconvolution
