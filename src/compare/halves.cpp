#include <algorithm>
#include <map>
#include <numeric>

#include "compare/neighbors.hpp"
#include "compare/poses.hpp"
#include "compare/refit.hpp"
#include "compare/volume_processor.hpp"

namespace wavefold::compare {
namespace {

constexpr int kFewestToValidate = 6;
constexpr int kRefits = 2;

/// Both arguments must outlive it.
Particles some_of(const Particles& all, const std::vector<std::int64_t>& members) {
  Particles some{
      .shape = all.shape,
      .count = std::ssize(members),
      .read = [&](std::int64_t index, Array& storage) { return all.read(members[index], storage); },
      .device = all.device,
      .name = [&](std::int64_t index) { return all.name(members[index]); }};
  if (all.weights) some.weights = [&](std::int64_t index) { return all.weights(members[index]); };
  return some;
}

std::vector<Pose> poses_of(const std::vector<std::int64_t>& members, const std::vector<Pose>& poses) {
  std::vector<Pose> chosen(members.size());
  std::ranges::transform(members, chosen.begin(), [&](std::int64_t index) { return poses[index]; });
  return chosen;
}

/// Leaves out the particles that repeat another within an eighth of the box, and those that may be noise.
std::vector<std::int64_t> trusted_particles(const Particles& particles, const std::vector<Pose>& poses,
                                            Validation& validation) {
  std::vector<std::int64_t> trusted;
  std::map<std::int64_t, Neighbors> volumes;
  for (std::int64_t index = 0; index < particles.count; ++index) {
    if (!particles.places.empty()) {
      auto [volume, position] = particles.places[index];
      std::ranges::transform(position, poses[index].shift, position.begin(), std::plus{});
      Neighbors& seen =
          volumes.try_emplace(volume, shortest_side(extent_of(particles.shape)) / 8.0).first->second;
      if (seen.any_near(position)) {
        ++validation.repeated;
        continue;
      }
      seen.add(position);
    }
    if (poses[index].significance > 1) {
      trusted.push_back(index);
    } else {
      ++validation.insignificant;
    }
  }
  return trusted;
}

void check(const Particles& particles, const std::vector<Pose>& poses, const HalvesOptions& options) {
  require_image(particles.shape, "a particle");
  require(options.iterations >= 0 && options.iterations <= 1000, "there can be 0 to 1000 iterations, not {}",
          options.iterations);
  require_one_each(particles, std::ssize(poses), "pose");
  std::ranges::for_each(poses, require_pose);
  if (!particles.places.empty()) require_one_each(particles, std::ssize(particles.places), "place");
  if (!options.subsets.empty()) require_one_each(particles, std::ssize(options.subsets), "subset");
  for (const int subset : options.subsets)
    require(subset == 0 || subset == 1, "a subset is 0 or 1, not {}", subset);
}

/// Fills in the subsets and the validation.
HalfMembers split(const Particles& particles, const HalvesOptions& options, Halves& halves) {
  std::vector<std::int64_t> kept(options.validate ? 0 : particles.count);
  std::iota(kept.begin(), kept.end(), 0);
  if (options.validate) kept = trusted_particles(particles, halves.poses, halves.validation);
  HalfMembers members;
  halves.subsets.assign(particles.count, -1);
  for (int next = 0; const std::int64_t index : kept)
    members.at(halves.subsets[index] = options.subsets.empty() ? next++ % 2 : options.subsets[index])
        .push_back(index);
  const bool has_both = !members[0].empty() && !members[1].empty();
  if (std::ssize(kept) < particles.count &&
      (!has_both || (halves.validation.insignificant > 0 && kept.size() < kFewestToValidate)))
    halves.validation.refusal =
        formatted("only {} of the {} are distinct and stand out from noise, which is too few for two halves",
                  kept.size(), counted(particles.count, "particle"));
  require(has_both || !halves.validation.refusal.empty(), "half {} has no particles",
          members[0].empty() ? 1 : 2);
  const bool saw_reference =
      std::ranges::any_of(kept, [&](std::int64_t index) { return halves.poses[index].score != 0; });
  if (options.validate && has_both && saw_reference && kept.size() >= kFewestToValidate)
    halves.validation.refitted = std::ssize(kept);
  return members;
}

}  // namespace

Halves average_halves(const Particles& particles, std::vector<Pose> poses, const HalvesOptions& options,
                      const Execution& execution, const ProgressCallback& progress) {
  check(particles, poses, options);
  Halves halves{.poses = std::move(poses)};
  const HalfMembers members = split(particles, options, halves);
  if (!halves.validation.refusal.empty()) return halves;

  constexpr int kTicksPerPart = 1000;
  const int refits = halves.validation.refitted > 0 ? kRefits : 0;
  int part = 0;
  const auto report = [&](int done, int total) {
    if (progress)
      progress(part * kTicksPerPart + static_cast<int>(std::int64_t{kTicksPerPart} * done / total),
               (refits + 4 * options.iterations + 2) * kTicksPerPart);
  };
  AverageOptions averaging{options.align.filter, options.align.symmetry, options.floor};
  averaging.filter.band.reset();
  for (; part < refits; ++part) refit(particles, members, averaging, halves.poses, execution, report);
  for (int iteration = 0;; ++iteration) {
    for (int half = 0; half < 2; ++half, ++part)
      halves.maps[half] = average(some_of(particles, members[half]), poses_of(members[half], halves.poses),
                                  averaging, execution, report);
    const Curve& curve = halves.curve = fsc(halves.maps[0], halves.maps[1], {}, execution);
    if (iteration == options.iterations) return halves;

    AlignOptions local = options.align;
    Band& band = local.filter.band.emplace(options.align.filter.band.value_or(Band{}));
    band.high =
        std::min(band.high, std::max(band.low + curve.frequency[1], 1 / curve.resolution().interpolated));
    for (int half = 0; half < 2; ++half, ++part) {
      local.initial = poses_of(members[half], halves.poses);
      const auto found =
          align(some_of(particles, members[half]), halves.maps[half], local, execution, report);
      for (std::size_t i = 0; i < found.size(); ++i) halves.poses[members[half][i]] = found[i].front();
    }
  }
}

}  // namespace wavefold::compare
