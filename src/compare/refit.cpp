#include "compare/refit.hpp"

#include "compare/averager.hpp"
#include "compare/filter.hpp"
#include "compare/refiner.hpp"
#include "compare/templates.hpp"

namespace wavefold::compare {
namespace {

/// Half a shell beyond where the halves' FSC falls to 0.5, but from 2 shells to 0.25 cycles per voxel.
Filter band_that_agrees(const std::array<Array, 2>& maps, const Execution& execution) {
  const double shell = 1.0 / shortest_side(extent_of(maps[0].shape()));
  Curve curve = fsc(maps[0], maps[1], {}, execution);
  // The first shells have so few coefficients that they may fail by chance, so each counts as the next.
  for (auto at = std::min<std::ptrdiff_t>(3, std::ssize(curve.correlation) - 1); at > 1; --at)
    curve.correlation[at - 1] = std::max(curve.correlation[at - 1], curve.correlation[at]);
  const double agreed = 1 / curve.resolution(0.5).interpolated;
  return {.band =
              Band{.high = std::min(std::max(agreed + shell / 2, 2 * shell), 0.25) + 1e-9, .high_edge = 0}};
}

/// Both the particle and the pattern must be low-passed; with only the reference, the fit keeps a bias.
Pose fitted(const ArrayView& particle, const Pattern& pattern, Pose pose, const Execution& execution) {
  constexpr double kStep = 20;
  constexpr int kBatch = 8;
  Refiner refiner(pattern, kBatch, resolve(execution, particle.device), execution.threads);
  const VolumeProcessor& processor = refiner.processor();
  const Resident resident = processor.bring(particle);
  const Extent size = pattern.size();
  const Vector center{1.0 * (size.x >> 1), 1.0 * (size.y >> 1), 1.0 * (size.z >> 1)};
  Candidate candidate{{.position = {}, .rotation = pose.rotation}};
  for (int i = 0; i < 3; ++i) candidate.position[i] = center[i] + std::round(pose.shift[i]);
  refiner.refine({processor.floats(resident, Scaling::standard(processor.moments(resident, resident))), size},
                 {&candidate, 1}, {.step = kStep, .shifts = true});
  pose.rotation = candidate.rotation;
  std::ranges::transform(candidate.position, center, pose.shift.begin(), std::minus{});
  return pose;
}

}  // namespace

void refit(const Particles& particles, const HalfMembers& halves, const AverageOptions& options,
           std::vector<Pose>& poses, const Execution& execution, const ProgressCallback& progress) {
  Averager averager(particles, options, execution);
  std::array sums{averager.empty(), averager.empty()};
  std::array<Array, 2> maps;
  for (int half = 0; half < 2; ++half) {
    for (const std::int64_t index : halves.at(half)) {
      CancelScope::poll();
      averager.add(sums.at(half), index, poses[index]);
    }
    maps.at(half) = averager.mean(sums.at(half), Device::cpu());
  }
  const Filter low_pass = band_that_agrees(maps, execution);
  const Array both(particles.shape);
  std::transform(maps[0].data(), maps[0].data() + both.size(), maps[1].data(), both.data(), std::plus{});
  if (stats(both, {}, execution).variance == 0) return;
  const Array mask = sphere(particles.shape, diameter_of(filtered(both, low_pass, execution)) / 2, 2);

  MeasuredWeights weights(particles, options.filter);
  for (int half = 0, done = 0; half < 2; ++half) {
    for (const std::int64_t index : halves.at(half)) {
      const Array others = averager.mean(averager.without(sums.at(half), index, poses[index]), Device::cpu());
      const Array reference = without_background(filtered(others, low_pass, execution));
      const Pattern pattern{
          .particle = normalize(reference, {.mean = 0}, {.device = Device::cpu(), .threads = 1}),
          .mask = mask,
          .rotates_mask = false,
          .weights = weights.of(index)};
      Array storage;
      poses[index] = fitted(filtered(particles.read(index, storage), low_pass, execution), pattern,
                            poses[index], execution);
      report_progress(progress, ++done, std::ssize(halves[0]) + std::ssize(halves[1]));
    }
  }
}

}  // namespace wavefold::compare
