#include <algorithm>

#include "compare/volume_processor.hpp"

namespace wavefold::compare {
namespace {

/// Some of the particles.
class Subset {
 public:
  Subset(const Particles& all, const std::vector<int>& subsets, int own) : all_(all) {
    for (std::int64_t index = 0; index < all.count; ++index) {
      if ((subsets.empty() ? index % 2 : subsets[index]) == own) members.push_back(index);
    }
    require(!members.empty(), "half {} has no particles", own + 1);
  }

  [[nodiscard]] Particles particles() const {
    const auto read = [this](std::int64_t index, Array& storage) {
      return all_.read(members[index], storage);
    };
    return {.shape = all_.shape, .count = std::ssize(members), .read = read, .device = all_.device};
  }

  [[nodiscard]] std::vector<Pose> own(const std::vector<Pose>& poses) const {
    std::vector<Pose> chosen(members.size());
    std::ranges::transform(members, chosen.begin(), [&](std::int64_t index) { return poses[index]; });
    return chosen;
  }

  std::vector<std::int64_t> members;

 private:
  const Particles& all_;
};

}  // namespace

Halves average_halves(const Particles& particles, std::vector<Pose> poses, const HalvesOptions& options,
                      const Execution& execution, const ProgressCallback& progress) {
  require(options.iterations >= 0 && options.iterations <= 1000, "there can be 0 to 1000 iterations, not {}",
          options.iterations);
  require_one_each(particles, std::ssize(poses), "pose");
  if (!options.subsets.empty()) require_one_each(particles, std::ssize(options.subsets), "subset");
  for (const int subset : options.subsets)
    require(subset == 0 || subset == 1, "a subset is 0 or 1, not {}", subset);
  const std::array halves{Subset(particles, options.subsets, 0), Subset(particles, options.subsets, 1)};

  constexpr int kTicksPerPart = 1000;
  int part = 0;
  const auto report = [&](int done, int total) {
    if (progress)
      progress(part * kTicksPerPart + static_cast<int>(std::int64_t{kTicksPerPart} * done / total),
               (4 * options.iterations + 2) * kTicksPerPart);
  };
  AverageOptions averaging{options.align.filter, options.align.symmetry, options.floor};
  averaging.filter.band.reset();
  std::array<Array, 2> maps;
  for (int iteration = 0;; ++iteration) {
    for (int half = 0; half < 2; ++half, ++part)
      maps[half] = average(halves[half].particles(), halves[half].own(poses), averaging, execution, report);
    Curve curve = fsc(maps[0], maps[1], {}, execution);
    if (iteration == options.iterations) return {maps, std::move(curve), std::move(poses)};

    AlignOptions local = options.align;
    Band& band = local.filter.band.emplace(options.align.filter.band.value_or(Band{}));
    band.high =
        std::min(band.high, std::max(band.low + curve.frequency[1], 1 / curve.resolution().interpolated));
    for (int half = 0; half < 2; ++half, ++part) {
      local.initial = halves[half].own(poses);
      const auto found = align(halves[half].particles(), maps[half], local, execution, report);
      for (std::size_t i = 0; i < found.size(); ++i) poses[halves[half].members[i]] = found[i].front();
    }
  }
}

}  // namespace wavefold::compare
