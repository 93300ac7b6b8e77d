#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <mutex>

#include "arrays.hpp"
#include "holography/names.hpp"

namespace wavefold::python {
namespace {

namespace holo = holography;
using NumberPair = std::array<double, 2>;
using Lengths = std::vector<double>;
using OpticsParts = std::tuple<NumberPair, double, double, OptionalNumber>;
using PropagationParts = std::tuple<std::string, std::string, std::optional<bool>>;
/// The metric, the extreme, the region's origin and shape, and the samples.
using FocusParts =
    std::tuple<std::string, std::string, std::optional<std::pair<Shape, Shape>>, int, PropagationParts>;
using BackgroundParts = std::tuple<OptionalInput, OptionalInput, bool>;
using SidebandParts = std::tuple<std::optional<NumberPair>, bool, OptionalNumber, bool, bool>;
using FlattenParts = std::tuple<std::string, OptionalInput, std::optional<int>>;

RowCol<double> row_col_of(const NumberPair& two) { return {two[0], two[1]}; }
nb::tuple tuple_of(RowCol<double> pair) { return nb::make_tuple(pair.row, pair.col); }

holo::Optics optics_of(const OpticsParts& parts) {
  const auto& [pitch, wavelength, index, source_distance] = parts;
  return {row_col_of(pitch), wavelength, index, source_distance};
}

holo::Propagation propagation_of(const PropagationParts& parts) {
  const auto& [model, padding, band_limit] = parts;
  return {holo::kModels.parse(model), holo::kPaddings.parse(padding), band_limit};
}

holo::FocusOptions focus_options_of(const FocusParts& parts) {
  const auto& [metric, extreme, roi, samples, propagation] = parts;
  return {holo::kMetrics.parse(metric), holo::kExtremes.parse(extreme),
          roi ? std::optional(Box{roi->first, roi->second}) : std::nullopt, samples,
          propagation_of(propagation)};
}

holo::Background background_of(const BackgroundParts& parts) {
  const auto view = [](const OptionalInput& array) {
    return array ? std::optional(real_or_complex_view_of(*array)) : std::nullopt;
  };
  const auto& [frames, dark, phase_only] = parts;
  return {view(frames), view(dark), phase_only};
}

holo::Sideband sideband_of(const SidebandParts& parts) {
  const auto& [carrier, conjugate, radius, soft, crop] = parts;
  return {carrier ? std::optional(row_col_of(*carrier)) : std::nullopt, conjugate, radius, soft, crop};
}

holo::FlattenOptions flatten_options_of(const FlattenParts& parts) {
  const auto& [surface, mask, border] = parts;
  return {holo::kSurfaces.parse(surface), view_of(mask), border};
}

nb::tuple parts_of_focus(const holo::Focus& focus) {
  return nb::make_tuple(focus.depth, focus.depths, focus.scores, focus.at_end);
}

/// Calls `work` with a view of a real or complex array and without the GIL.
template <class Work>
auto on_field(const Input& field, const Work& work) {
  const ArrayView view = real_or_complex_view_of(field);
  return released([&] { return work(view); });
}

void bind_propagation(nb::module_& module) {
  module.def("describe", [](const Input& array) {
    const ArrayView view = real_or_complex_view_of(array);
    return std::pair(view.shape, name_of(view.dtype));
  });
  module.def("copy_to", [](const Input& array, std::string_view device) {
    return share(
        on_field(array, [&](const ArrayView& view) { return copy_to(view, Device::parse(device)); }));
  });
  module.def("fft", [](const Input& field, bool inverse, const Execution& execution) {
    return share(on_field(
        field, [&](const ArrayView& view) { return (inverse ? holo::ifft : holo::fft)(view, execution); }));
  });
  module.def("sampling_limits", [](const Shape& shape, const OpticsParts& parts) {
    const holo::Optics optics = optics_of(parts);
    return std::pair(optics.critical_distance(shape), optics.depth_of_field());
  });
  module.def("propagate", [](const Input& field, const Lengths& z, bool is_stack, const OpticsParts& optics,
                             const Lengths& wavelengths, const PropagationParts& propagation,
                             std::string_view form, const Execution& execution, OptionalProgress progress) {
    const holo::PropagateOptions options{propagation_of(propagation), holo::kForms.parse(form), wavelengths};
    const ProgressCallback callback = progress_of(progress);
    return share(on_field(field, [&](const ArrayView& view) {
      const Array planes = holo::propagate(view, z, optics_of(optics), options, execution, callback);
      return is_stack ? planes : planes.reshaped(view.shape);
    }));
  });
  module.def("fresnel_transform",
             [](const Input& field, double z, const OpticsParts& optics, const Execution& execution) {
               const auto [result, pitch] = on_field(field, [&](const ArrayView& view) {
                 return holo::fresnel_transform(view, z, optics_of(optics), execution);
               });
               return std::pair(share(result), tuple_of(pitch));
             });
  module.def("to_off_axis", [](const Input& field, const NumberPair& angles, const OpticsParts& optics,
                               const Execution& execution) {
    return share(on_field(field, [&](const ArrayView& view) {
      return holo::to_off_axis(view, row_col_of(angles), optics_of(optics), execution);
    }));
  });
  module.def("to_hpo", [](const Input& field, double depth, const OpticsParts& optics, double rate,
                          OptionalNumber na, const Execution& execution) {
    return share(on_field(field, [&](const ArrayView& view) {
      return holo::to_hpo(view, depth, optics_of(optics), {rate, na}, execution);
    }));
  });
  module.def("compensate_color", [](const Input& field, const NumberPair& pitch, const Lengths& wavelengths,
                                    const Lengths& focal_lengths, const Execution& execution) {
    return share(on_field(field, [&](const ArrayView& view) {
      return holo::compensate_color(view, row_col_of(pitch), wavelengths, focal_lengths, execution);
    }));
  });
}

void bind_focus(nb::module_& module) {
  module.def("focus_metric", [](const Input& field, std::string_view metric, const Execution& execution) {
    return on_field(field, [&](const ArrayView& view) {
      return holo::focus_metric(view, holo::kMetrics.parse(metric), execution);
    });
  });
  module.def("autofocus", [](const Input& field, const NumberPair& interval, const OpticsParts& optics,
                             const FocusParts& parts, const Execution& execution, OptionalProgress progress) {
    const ProgressCallback callback = progress_of(progress);
    return parts_of_focus(on_field(field, [&](const ArrayView& view) {
      return holo::autofocus(view, interval, optics_of(optics), focus_options_of(parts), execution, callback);
    }));
  });
  module.def("depth_by_sharpness",
             [](const Input& field, const NumberPair& interval, const OpticsParts& optics, int steps,
                double threshold, const Execution& execution, OptionalProgress progress) {
               const ProgressCallback callback = progress_of(progress);
               return parts_of_focus(on_field(field, [&](const ArrayView& view) {
                 return holo::depth_by_sharpness(view, interval, optics_of(optics), {steps, threshold},
                                                 execution, callback);
               }));
             });
  module.def("depth_by_axis_transform", [](const Input& field, const NumberPair& interval,
                                           const OpticsParts& optics, double na, const Execution& execution) {
    const auto [depth, coherence, at_end] = on_field(field, [&](const ArrayView& view) {
      return holo::depth_by_axis_transform(view, interval, optics_of(optics), na, execution);
    });
    return std::tuple(depth, coherence, at_end);
  });
}

void bind_recording(nb::module_& module) {
  module.def("divide_background",
             [](const Input& frames, const BackgroundParts& parts, const Execution& execution) {
               const holo::Background background = background_of(parts);
               return share(on_field(frames, [&](const ArrayView& view) {
                 return holo::divide_background(view, background, execution);
               }));
             });
  module.def("find_carrier", [](const Input& frame, double exclude, const Execution& execution) {
    return tuple_of(on_field(frame, [&](const ArrayView& view) {
      return holo::find_carrier(view, exclude, execution).frequency;
    }));
  });
  module.def("demodulate", [](const Input& frames, const SidebandParts& sideband,
                              const BackgroundParts& parts, const Execution& execution) {
    const holo::Background background = background_of(parts);
    return share(on_field(frames, [&](const ArrayView& view) {
      return holo::demodulate(view, sideband_of(sideband), background, execution);
    }));
  });
  module.def("phase_shift", [](const Input& frames, const Lengths& shifts, const Execution& execution) {
    return compute_from(frames,
                        [&](const ArrayView& view) { return holo::phase_shift(view, shifts, execution); });
  });
  module.def("estimate_shifts",
             [](const Input& frames, const Lengths& start, int iterations, const Execution& execution) {
               return on_field(frames, [&](const ArrayView& view) {
                 return holo::estimate_shifts(view, start, iterations, execution);
               });
             });
  module.def("remove_twin",
             [](const Input& hologram, double depth, const OpticsParts& optics, int iterations,
                const OptionalInput& support, const Execution& execution, OptionalProgress progress) {
               const holo::TwinOptions options{iterations, view_of(support)};
               const ProgressCallback callback = progress_of(progress);
               return compute_from(hologram, [&](const ArrayView& view) {
                 return holo::remove_twin(view, depth, optics_of(optics), options, execution, callback);
               });
             });
  module.def("unwrap", [](const Input& phase, bool congruent, const Execution& execution) {
    const auto [result, residues] =
        on_field(phase, [&](const ArrayView& view) { return holo::unwrap(view, congruent, execution); });
    return std::pair(share(result), residues);
  });
  module.def("flatten", [](const Input& phase, const FlattenParts& parts, const Execution& execution) {
    const holo::FlattenOptions options = flatten_options_of(parts);
    return compute_from(phase,
                        [&](const ArrayView& view) { return holo::flatten(view, options, execution); });
  });
}

/// Python's threads take turns on it.
struct SharedReconstructor {
  holo::Reconstructor plan;
  std::mutex turn{};
};

void bind_reconstructor(nb::module_& module) {
  nb::class_<SharedReconstructor>(module, "Reconstructor")
      .def("__init__",
           [](SharedReconstructor* self, const Input& frames, const OpticsParts& optics,
              std::string_view geometry, const BackgroundParts& background, const SidebandParts& sideband,
              OptionalNumber depth, const std::optional<NumberPair>& interval, const FocusParts& focus,
              int twin_iterations, bool unwrap, const std::optional<FlattenParts>& flatten,
              const Execution& execution, OptionalProgress progress) {
             const holo::ReconstructOptions options{
                 optics_of(optics),
                 holo::kGeometries.parse(geometry),
                 background_of(background),
                 sideband_of(sideband),
                 depth,
                 interval,
                 focus_options_of(focus),
                 twin_iterations,
                 unwrap,
                 flatten ? std::optional(flatten_options_of(*flatten)) : std::nullopt};
             const ProgressCallback callback = progress_of(progress);
             new (self) SharedReconstructor{on_field(frames, [&](const ArrayView& view) {
               return holo::Reconstructor(view, options, execution, callback);
             })};
           })
      .def("setting",
           [](const SharedReconstructor& self) {
             const holo::Setting& setting = self.plan.setting();
             return nb::make_tuple(holo::kGeometries.name(setting.geometry),
                                   setting.carrier ? nb::object(tuple_of(*setting.carrier)) : nb::none(),
                                   parts_of_focus(setting.focus), tuple_of(setting.pitch));
           })
      .def("run", [](SharedReconstructor& self, const Input& frames, OptionalProgress progress) {
        const ProgressCallback callback = progress_of(progress);
        const auto [amplitude, phase, residues] = on_field(frames, [&](const ArrayView& view) {
          const std::scoped_lock lock(self.turn);
          return self.plan.run(view, callback);
        });
        return nb::make_tuple(share(amplitude), share(phase), residues);
      });
}

}  // namespace

void bind_holography(nb::module_& module) {
  bind_propagation(module);
  bind_focus(module);
  bind_recording(module);
  bind_reconstructor(module);
}

}  // namespace wavefold::python
