#include "workflows/compare/template_file.hpp"

#include "wavefold/cryo_files.hpp"

namespace wavefold::workflows {

TemplateFile::TemplateFile(Job& job, Maps& maps, const MatchOptions& options) {
  const Path& name = options.particle.name();
  if (!options.particle.path().empty() && io::is_atomic_model(name)) {
    job.protect(name);
    const io::AtomicModel model = io::read_atomic_model(name);
    std::vector<compare::Atom> atoms(model.atoms.size());
    std::ranges::transform(model.atoms, atoms.begin(),
                           [](const auto& atom) { return compare::Atom{atom.position, atom.weight}; });
    particle = with_context(name, [&] {
      return compare::template_from_atoms(atoms, maps.pixel_size_for("a template from atoms"));
    });
    origin = "made from " + counted(std::ssize(atoms), "atom");
    if (std::ssize(atoms) != model.listed)
      origin += formatted(", the first assembly of the file's {}", model.listed);
    if (!options.mask.empty()) mask = maps.read(maps.open_weights(options.mask));
    return;
  }
  Maps own(job, options.maps);
  const MapFile file = own.open(options.particle);
  own.require_cubic();
  particle = own.read(file);
  std::optional<ArrayView> given_mask = options.method.mask;
  own.read_mask(options.mask, given_mask, file);
  if (given_mask) mask = to_host(*given_mask);
  const auto size = own.pixel_size();
  if (size && !maps.pixel_size()) maps.agree_with(name, *size);
  const double wanted = maps.pixel_size().value_or(0);
  if (!size || std::abs(*size / wanted - 1) <= 1e-3) return;
  particle = with_context(name, [&] { return compare::resampled(particle, *size, wanted); });
  if (given_mask) mask = compare::resampled_mask(mask, *size, wanted);
  origin = formatted("resampled from {} Å to {} Å a voxel", *size, wanted);
}

}  // namespace wavefold::workflows
