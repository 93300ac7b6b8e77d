#include "workflows/compare/particle_weights.hpp"

#include <map>

#include "workflows/compare/filters.hpp"
#include "workflows/compare/pick_table.hpp"

namespace wavefold::workflows {
namespace {

/// RELION stores a half spectrum with its zero frequency at index 0, but a whole one about its voxel n / 2.
Array half_spectrum_of(const Array& stored, const Shape& particle) {
  Array values = to_host(stored);
  const engine::Extent size = engine::extent_of(particle);
  if (engine::extent_of(values.shape()) != size) return values;
  const int columns = size.x / 2 + 1;
  Array half({size.z, size.y, columns});
  for (std::int64_t i = 0; i < half.size(); ++i) {
    const auto moved = [](std::int64_t index, int length) { return (index + length / 2) % length; };
    half.data()[i] =
        values.data()[(moved(i / columns / size.y, size.z) * size.y + moved(i / columns % size.y, size.y)) *
                          size.x +
                      moved(i % columns, size.x)];
  }
  return half;
}

void use_ctf_images(Maps& maps, const ParticleSet& set, compare::Particles& particles) {
  for (std::int64_t index = 0; index < particles.count; ++index)
    maps.open_weights(set.listed_file(index, "rlnCtfImage"));
  particles.weights = [&maps, &set, shape = particles.shape](std::int64_t index) {
    const MapFile file = maps.open_weights(set.listed_file(index, "rlnCtfImage"));
    const Array values = half_spectrum_of(maps.read(file), shape);
    return compare::Particles::Weights{
        .values = with_context(file.name(), [&] { return compare::weights_of({.weight = values}, shape); }),
        .is_premultiplied =
            set.table().length(set.row_of(index), "rlnCtfDataAreCtfPremultiplied").has_value()};
  };
}

}  // namespace

compare::Particles weighted_particles(Job& job, Maps& maps, ParticleSet& set, const FilterOptions& options,
                                      compare::Filter& filter) {
  settle_filter(job, maps, options, filter);
  compare::Particles particles = set.particles();
  if (!set.is_cut() && set.table().block().has("rlnCtfImage") && filter.ctf != compare::Ctf::none) {
    if (!options.tilts.empty()) job.warn("each particle's rlnCtfImage takes the place of `tilts`");
    use_ctf_images(maps, set, particles);
    return particles;
  }
  if (options.tilts.empty()) return particles;

  using Kind = std::pair<std::string, compare::Ctf>;
  std::map<Kind, std::size_t> numbers;
  std::vector<std::size_t> kinds;
  for (std::int64_t index = 0; index < particles.count; ++index) {
    const std::string found = set.table().text(set.row_of(index), kCtfLabel);
    const bool follows = filter.ctf == compare::Ctf::automatic && found == "uncorrected";
    kinds.push_back(numbers
                        .try_emplace({set.series_of(index), follows ? compare::Ctf::uncorrected : filter.ctf},
                                     numbers.size())
                        .first->second);
  }
  std::vector<compare::Filter> filters(numbers.size());
  for (const auto& [kind, number] : numbers) {
    compare::Filter& own = numbers.size() == 1 ? filter : filters[number];
    own.ctf = kind.second;
    if (const auto tilts = read_series(job, options, kind.first, numbers.size() > 1))
      use_tilts(job, maps, *tilts, own);
  }
  if (numbers.size() == 1) return particles;
  // The particles come series by series, so the latest weights are all that is kept.
  particles.weights = [filters, kinds, shape = particles.shape, latest = filters.size(),
                       values = Array()](std::int64_t index) mutable {
    if (std::exchange(latest, kinds[index]) != kinds[index])
      values = compare::weights_of(filters[latest], shape);
    return compare::Particles::Weights{values};
  };
  return particles;
}

}  // namespace wavefold::workflows
