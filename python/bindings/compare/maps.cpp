// Scores, shell correlation and post-processing.

#include "../bindings.hpp"
#include "conversions.hpp"

namespace wavefold::python {
namespace {

using namespace compare;
using namespace nb::literals;
using Numbers = std::vector<double>;

std::optional<Result> run_normalize(const Input& image, const std::optional<Output>& out,
                                    const Keywords& keywords) {
  const ArrayView view = view_of(image);
  const auto normalization = keywords.as<Normalization>();
  const Execution execution = keywords.execution();
  if (!out) return compute([&] { return normalize(view, normalization, execution); });
  released([&](const OutputView& target) { normalize(view, target, normalization, execution); },
           view_of(*out));
  return std::nullopt;
}

double run_ccc_tomo(const Input& a, const OptionalInput& b, const Keywords& keywords) {
  const ArrayView first = view_of(a);
  const auto second = view_of(b);
  const auto options = keywords.as<CccTomoOptions>();
  const Execution execution = keywords.execution();
  return released([&] {
    return second ? ccc_tomo(first, *second, options, execution)
                  : ccc_tomo(first, options.normalize, execution);
  });
}

void bind_scores(nb::module_& module) {
  publish_table<DotOptions>("DotOptions");
  publish_table<Normalization>("Normalization");
  publish_table<CccTomoOptions>("CccTomoOptions");
  publish_table<FscTomoOptions>("FscTomoOptions");
  module.def("ccc", [](const Input& a, const Input& b, const OptionalInput& mask, const Keywords& keywords) {
    return released(ccc, view_of(a), view_of(b), view_of(mask), keywords.execution());
  });
  module.def("dot", [](const Input& a, const Input& b, const Keywords& keywords) {
    return released(dot, real_or_complex_view_of(a), real_or_complex_view_of(b), keywords.as<DotOptions>(),
                    keywords.execution());
  });
  module.def("stats", [](const Input& image, const OptionalInput& mask, const Keywords& keywords) {
    const auto [mean, variance] = released(stats, view_of(image), view_of(mask), keywords.execution());
    return std::pair(mean, variance);
  });
  module.def("normalize", run_normalize, "image"_a, "out"_a.noconvert().none(), "keywords"_a);
  module.def("value_at_wrap",
             [](const Input& image, const Shape& index) { return value_at_wrap(view_of(image), index); });
  module.def("ccc_tomo", run_ccc_tomo);
  module.def("fsc_tomo", [](const Input& a, const Input& b, const Keywords& keywords) {
    return released(fsc_tomo, view_of(a), view_of(b), keywords.as<FscTomoOptions>(), keywords.execution());
  });
}

void bind_curves(nb::module_& module) {
  publish_table<FscOptions>("FscOptions");
  module.def("fsc", [](const Input& a, const Input& b, const Keywords& keywords) {
    return share_curve(
        released(fsc, view_of(a), view_of(b), keywords.as<FscOptions>(), keywords.execution()));
  });
  module.def("crossing", [](const Numbers& frequency, const Numbers& correlation, const Numbers& levels) {
    const Resolution found = Curve{frequency, correlation, {}, {}}.resolution(levels);
    return std::tuple(found.shell, found.at_shell, found.interpolated, found.crosses, found.last_crossing);
  });
  module.def("half_bit", [](const Numbers& full_count, std::string_view symmetry,
                            std::optional<double> filling) {
    return Curve{{}, {}, {}, full_count}.half_bit(static_cast<int>(symmetry_group(symmetry).size()), filling);
  });
}

auto run_postprocess(const Input& half1, const Input& half2, bool sharpens, const Keywords& keywords) {
  auto options = keywords.as<PostprocessOptions>();
  if (sharpens) options.sharpen = keywords.as<SharpenOptions>();
  const Postprocessed result =
      released(postprocess, view_of(half1), view_of(half2), options, keywords.execution());
  require_finite(result.sharpened.map, keywords);
  return std::tuple(std::array{share_curve(result.unmasked), share_curve(result.masked),
                               share_curve(result.randomized), share_curve(result.corrected)},
                    std::array{share_if_any(result.mask), share_if_any(result.sharpened.map),
                               share_if_any(result.sharpened_masked)},
                    result.resolution, result.masked_resolution, result.uses_mask, result.randomized_from,
                    result.sharpened.bfactor);
}

void bind_postprocessing(nb::module_& module) {
  publish_table<MaskOptions>("MaskOptions");
  publish_table<SharpenOptions>("SharpenOptions");
  publish_table<PostprocessOptions>("PostprocessOptions");
  publish_table<LocalOptions>("LocalOptions");
  module.def("sphere", [](const Shape& shape, double radius, double edge) {
    return compute(sphere, shape, radius, edge);
  });
  module.def("soft_mask", [](const Input& map, const Keywords& keywords) {
    return compute(soft_mask, view_of(map), keywords.as<MaskOptions>(), keywords.execution());
  });
  module.def("sharpen",
             [](const Input& map, const Numbers& correlation, double pixel_size, const Keywords& keywords) {
               const Sharpened result = released(sharpen, view_of(map), correlation, pixel_size,
                                                 keywords.as<SharpenOptions>(), keywords.execution());
               return std::pair(share_finite(result.map, keywords), result.bfactor);
             });
  module.def("postprocess", run_postprocess);
  module.def("local_resolution", [](const Input& half1, const Input& half2, const Keywords& keywords) {
    const auto [resolution, filtered] =
        released(local_resolution, view_of(half1), view_of(half2), keywords.as<LocalOptions>(),
                 keywords.execution(), keywords.progress());
    return std::pair(share(resolution), share_if_any(filtered));
  });
}

}  // namespace

void bind_compare_maps(nb::module_& module) {
  bind_scores(module);
  bind_curves(module);
  bind_postprocessing(module);
}

}  // namespace wavefold::python
