// Templates, matching and picks.

#include <nanobind/stl/filesystem.h>

#include "../bindings.hpp"
#include "conversions.hpp"
#include "wavefold/cryo_files.hpp"

namespace wavefold::python {
namespace {

using namespace compare;

auto parts_of(const Picks& picks) {
  std::vector<std::tuple<Vector, Matrix, double, double>> kept;
  kept.reserve(picks.kept.size());
  for (const Pick& pick : picks.kept)
    kept.emplace_back(pick.position, pick.rotation, pick.score, pick.significance);
  return std::tuple(kept, kContrasts.name(picks.contrast), kCtfs.name(picks.ctf), picks.whitened);
}

void bind_templates(nb::module_& module) {
  module.def("resample_template", [](const Input& particle, double pixel_size, double wanted) {
    return compute(resampled, view_of(particle), pixel_size, wanted);
  });
  module.def("template_from_model", [](const std::filesystem::path& path, double pixel_size) {
    return compute([&] {
      std::vector<Atom> atoms;
      const io::AtomicModel model = io::read_atomic_model(path);
      if (model.has_unused_operators)
        warn("the model's assembly names none of its chains, so it is not applied");
      atoms.reserve(model.atoms.size());
      for (const auto& [position, weight] : model.atoms) atoms.push_back({position, weight});
      return template_from_atoms(atoms, pixel_size);
    });
  });
  module.def("read_tilts", [](const std::filesystem::path& path, const std::string& series) {
    const io::TiltFile file = released(io::read_tilts, path, io::series_name(series));
    if (file.has_phase_plate) warn("the tilt series has a phase plate, so its defoci are left out");
    return std::tuple(file.angles, file.dose, file.has_phase_plate ? std::vector<double>() : file.defocus,
                      std::array{file.voltage, file.spherical_aberration, file.amplitude_contrast});
  });
}

void bind_search(nb::module_& module) {
  publish_table<MatchOptions>("MatchOptions");
  publish_table<PeakOptions>("PeakOptions");
  module.def("match_template", [](const Input& tomogram, const Input& particle,
                                  const OptionalInput& tomogram_mask, const Keywords& keywords) {
    const Matches found = released([](const auto&... all) { return match_template(all...); },
                                   view_of(tomogram), view_of(particle), keywords.as<MatchOptions>(),
                                   view_of(tomogram_mask), keywords.execution(), keywords.progress());
    return std::tuple(share(found.score), share(found.index), share_matrices(found.rotations), found.sigma,
                      found.voxels, found.radius, found.diameter, found.used_float16, parts_of(found.picks));
  });
  module.def(
      "pick_particles", [](const Input& tomogram, const Input& particle, const Input& score,
                           const Input& index, const OptionalInput& tomogram_mask, const Keywords& keywords) {
        return parts_of(released([](const auto&... all) { return pick_particles(all...); }, view_of(tomogram),
                                 view_of(particle), view_of(score), view_of(index),
                                 keywords.as<MatchOptions>(), view_of(tomogram_mask), keywords.execution())
                            .picks);
      });
  module.def("score_cutoff", score_cutoff);
  module.def("find_peaks", [](const Input& score, const Keywords& keywords) {
    std::vector<std::pair<decltype(Peak::position), float>> peaks;
    const auto find = [](const ArrayView& view, const PeakOptions& options) {
      return find_peaks(view, options, warn);
    };
    for (const Peak& peak : released(find, view_of(score), keywords.as<PeakOptions>()))
      peaks.emplace_back(peak.position, peak.score);
    return peaks;
  });
}

}  // namespace

void bind_compare_matching(nb::module_& module) {
  bind_templates(module);
  bind_search(module);
}

}  // namespace wavefold::python
