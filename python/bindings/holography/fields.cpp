#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <algorithm>

#include "../bindings.hpp"
#include "../keywords.hpp"
#include "wavefold/holography.hpp"

namespace wavefold::python {
namespace {

namespace holo = holography;
using Two = std::array<double, 2>;
using Lengths = std::vector<double>;

ArrayView field_of(const Input& array) { return real_or_complex_view_of(array); }
RowCol<double> row_col_of(const Two& two) { return {two[0], two[1]}; }
std::pair<double, double> pair_of(RowCol<double> pair) { return {pair.row, pair.col}; }
auto parts_of(const holo::Focus& focus) {
  return std::tuple(focus.depth, focus.depths, focus.scores, focus.at_end,
                    holo::kVerdicts.name(focus.verdict));
}

Result run_propagate(const Input& field, const Lengths& z, bool is_stack, const Lengths& wavelengths,
                     const Keywords& keywords) {
  const ArrayView view = field_of(field);
  auto options = keywords.as<holo::PropagateOptions>();
  options.wavelengths = wavelengths;
  const Array planes =
      released([](const auto&... all) { return holo::propagate(all...); }, view, z,
               keywords.as<holo::Optics>(), options, keywords.execution(), keywords.progress());
  return share_finite(is_stack ? planes : planes.reshaped(view.shape), keywords);
}

void bind_propagation(nb::module_& module) {
  publish_table<holo::Optics>("HologramOptics");
  publish_table<holo::PropagateOptions>("PropagateOptions");
  publish_table<holo::HpoOptions>("HpoOptions");
  module.def("describe", [](const Input& array) {
    const ArrayView view = field_of(array);
    return std::pair(view.shape, name_of(view.dtype));
  });
  module.def("copy_to", [](const Input& array, std::string_view device) {
    return compute(copy_to, field_of(array), Device::parse(device));
  });
  module.def("fft", [](const Input& field, bool inverse, const Keywords& keywords) {
    return compute_finite(keywords, inverse ? holo::ifft : holo::fft, field_of(field), keywords.execution());
  });
  module.def("sampling_limits", [](const Shape& shape, const Keywords& keywords) {
    const auto optics = keywords.as<holo::Optics>();
    return std::pair(optics.critical_distance(shape), optics.depth_of_field());
  });
  module.def("propagate", run_propagate);
  module.def("fresnel_transform", [](const Input& field, double z, const Keywords& keywords) {
    const auto [result, pitch] = released(holo::fresnel_transform, field_of(field), z,
                                          keywords.as<holo::Optics>(), keywords.execution());
    return std::pair(share_finite(result, keywords), pair_of(pitch));
  });
  module.def("to_off_axis", [](const Input& field, const Two& angles, const Keywords& keywords) {
    return compute_finite(keywords, holo::to_off_axis, field_of(field), row_col_of(angles),
                          keywords.as<holo::Optics>(), keywords.execution());
  });
  module.def("to_hpo", [](const Input& field, double depth, const Keywords& keywords) {
    return compute_finite(keywords, holo::to_hpo, field_of(field), depth, keywords.as<holo::Optics>(),
                          keywords.as<holo::HpoOptions>(), keywords.execution());
  });
  module.def("compensate_color", [](const Input& field, const Lengths& wavelengths,
                                    const Lengths& focal_lengths, const Keywords& keywords) {
    return compute_finite(keywords, holo::compensate_color, field_of(field),
                          keywords.as<holo::Optics>().pitch, wavelengths, focal_lengths,
                          keywords.execution());
  });
}

void bind_focus(nb::module_& module) {
  publish_table<holo::FocusOptions>("FocusOptions");
  publish_table<holo::SharpnessOptions>("SharpnessOptions");
  module.def("focus_metric", [](const Input& field, const Keywords& keywords) {
    return released(holo::focus_metric, field_of(field), keywords.as<holo::FocusOptions>().metric,
                    keywords.execution());
  });
  module.def("autofocus", [](const Input& field, const std::optional<Two>& interval,
                             const Keywords& keywords) {
    const auto search = [&](const ArrayView& view, const auto&... rest) {
      return interval ? holo::autofocus(view, *interval, rest...) : holo::autofocus_anywhere(view, rest...);
    };
    return parts_of(released(search, field_of(field), keywords.as<holo::Optics>(),
                             keywords.as<holo::FocusOptions>(), keywords.execution(), keywords.progress()));
  });
  module.def("depth_by_sharpness", [](const Input& field, const Two& interval, const Keywords& keywords) {
    return parts_of(released(holo::depth_by_sharpness, field_of(field), interval, keywords.as<holo::Optics>(),
                             keywords.as<holo::SharpnessOptions>(), keywords.execution(),
                             keywords.progress()));
  });
  module.def("depth_by_axis_transform", [](const Input& field, const Two& interval, double na,
                                           const Keywords& keywords) {
    const auto [depth, coherence, at_end] = released(holo::depth_by_axis_transform, field_of(field), interval,
                                                     keywords.as<holo::Optics>(), na, keywords.execution());
    return std::tuple(depth, coherence, at_end);
  });
}

void bind_recording(nb::module_& module) {
  publish_table<holo::Background>("Background");
  publish_table<holo::Sideband>("Sideband");
  publish_table<holo::ParticleOptions>("ParticleOptions");
  publish_table<holo::TwinOptions>("TwinOptions");
  publish_table<holo::FlattenOptions>("FlattenOptions");
  module.def("divide_background", [](const Input& frames, const Keywords& keywords) {
    return compute_finite(keywords, holo::divide_background, field_of(frames),
                          keywords.as<holo::Background>(), keywords.execution());
  });
  module.def("find_carrier", [](const Input& frame, double exclude, const Keywords& keywords) {
    return pair_of(released(holo::find_carrier, field_of(frame), exclude, keywords.execution()).frequency);
  });
  module.def("demodulate", [](const Input& frames, const Keywords& keywords) {
    return compute_finite(keywords, holo::demodulate, field_of(frames), keywords.as<holo::Sideband>(),
                          keywords.as<holo::Background>(), keywords.execution());
  });
  module.def("phase_shift", [](const Input& frames, const Lengths& shifts, const Keywords& keywords) {
    return compute_finite(keywords, holo::phase_shift, view_of(frames), shifts, keywords.execution());
  });
  module.def("estimate_shifts", [](const Input& frames, const Lengths& start, int iterations,
                                   const Keywords& keywords) {
    return released(holo::estimate_shifts, field_of(frames), start, iterations, keywords.execution());
  });
  module.def("remove_twin", [](const Input& hologram, double depth, const Keywords& keywords) {
    return compute_finite(keywords, holo::remove_twin, view_of(hologram), depth, keywords.as<holo::Optics>(),
                          keywords.as<holo::TwinOptions>(), keywords.execution(), keywords.progress());
  });
  module.def("unwrap",
             [](const Input& phase, bool congruent, std::string_view method, const Keywords& keywords) {
               return share(released(holo::unwrap, field_of(phase), congruent, keywords.execution(),
                                     holo::kUnwrapMethods.parse("method", method))
                                .phase);
             });
  module.def("flatten", [](const Input& phase, const Keywords& keywords) {
    return compute(holo::flatten, view_of(phase), keywords.as<holo::FlattenOptions>(), keywords.execution());
  });
  module.def("find_particles", [](const Input& frames, const Two& interval, const Keywords& keywords) {
    std::vector<std::tuple<std::int64_t, double, double, double, double, double>> rows;
    for (const auto& [frame, y, x, z, diameter, score] :
         released([](const auto&... all) { return holo::find_particles(all...); }, view_of(frames), interval,
                  keywords.as<holo::Optics>(), keywords.as<holo::ParticleOptions>(), keywords.execution(),
                  keywords.progress()))
      rows.emplace_back(frame, y, x, z, diameter, score);
    return rows;
  });
}

void make_reconstructor(holo::Reconstructor* self, const Input& frames, const Keywords& keywords,
                        const std::optional<Keywords>& flatten) {
  auto options = keywords.as<holo::ReconstructOptions>();
  if (flatten) options.flatten = flatten->as<holo::FlattenOptions>();
  released([self](const auto&... all) { new (self) holo::Reconstructor(all...); }, field_of(frames), options,
           keywords.execution(), keywords.progress());
}

auto setting_of(const holo::Reconstructor& self) {
  const holo::Setting& setting = self.setting();
  return std::tuple(holo::kGeometries.name(setting.geometry),
                    setting.carrier ? std::optional(pair_of(*setting.carrier)) : std::nullopt,
                    parts_of(setting.focus), pair_of(setting.pitch), setting.aberration, setting.conjugate);
}

auto run_reconstructor(holo::Reconstructor& self, const Input& frames, const Keywords& keywords) {
  holo::Series series;
  const auto run = [&](const ArrayView& view, const ProgressCallback& progress) {
    return self.run(view, progress, &series);
  };
  const auto [amplitude, phase, residues] = released(run, field_of(frames), keywords.progress());
  std::vector<std::string> verdicts(series.verdicts.size());
  std::ranges::transform(series.verdicts, verdicts.begin(),
                         [](holo::Verdict own) { return holo::kVerdicts.name(own); });
  return std::tuple(share(amplitude), share(phase), residues, parts_of(series.focus), series.depths,
                    verdicts);
}

void bind_reconstructor(nb::module_& module) {
  publish_table<holo::ReconstructOptions>("ReconstructOptions");
  nb::class_<holo::Reconstructor>(module, "Reconstructor")
      .def("__init__", make_reconstructor)
      .def("setting", setting_of)
      .def("run", run_reconstructor);
}

}  // namespace

void bind_holography(nb::module_& module) {
  bind_propagation(module);
  bind_focus(module);
  bind_recording(module);
  bind_reconstructor(module);
}

}  // namespace wavefold::python
