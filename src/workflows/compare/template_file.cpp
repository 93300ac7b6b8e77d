#include "workflows/compare/template_file.hpp"

#include "wavefold/cryo_files.hpp"

namespace wavefold::workflows {

TemplateFile::TemplateFile(Job& job, Maps& maps, const MapFile* tomogram, const Input& input,
                           const Input& mask_input, std::optional<ArrayView> given_mask) {
  const Path& name = input.name();
  if (!input.path().empty() && io::is_atomic_model(name)) {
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
    if (model.has_unused_operators)
      job.warn(formatted("{}: its assembly names none of its chains, so it is not applied", name));
    if (given_mask) mask = to_host(*given_mask);
    if (!mask_input.empty()) mask = maps.read(maps.open_weights(mask_input));
    return;
  }
  Maps own(job, maps.options());
  const MapFile file = own.open(input);
  own.require_cubic();
  particle = own.read(file);
  own.read_mask(mask_input, given_mask, file);
  if (given_mask) mask = to_host(*given_mask);
  const auto size = own.pixel_size();
  if (size && !maps.pixel_size()) maps.agree_with(name, *size);
  const double wanted = maps.pixel_size().value_or(0);
  if (!size || std::abs(*size / wanted - 1) <= 1e-3) return;
  const double side = static_cast<double>(std::ranges::min(file.shape())) * *size / wanted;
  if (tomogram != nullptr && side > 2.0 * static_cast<double>(std::ranges::max(tomogram->shape())))
    io::fail(name,
             "its pixel size of {} Å makes it {:.0f} voxels wide at the {} Å of {}, which is only {}; if a "
             "header is wrong, `pixel_size` replaces both",
             *size, side, wanted, tomogram->name(), shape_text(tomogram->shape()));
  particle = with_context(name, [&] { return compare::resampled(particle, *size, wanted); });
  if (given_mask) mask = compare::resampled_mask(mask, *size, wanted);
  origin = formatted("resampled from {} Å to {} Å a voxel", *size, wanted);
}

}  // namespace wavefold::workflows
