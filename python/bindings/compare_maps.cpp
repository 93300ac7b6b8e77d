// Scores, shell correlation and post-processing.

#include "compare.hpp"

namespace wavefold::python {
namespace {

using namespace compare;
using Numbers = std::vector<double>;
using MaskParts = std::tuple<OptionalNumber, double, double, double>;
using SharpenParts = std::tuple<OptionalNumber, double, OptionalNumber>;

template <class Options, class Parts>
std::optional<Options> options_of(const std::optional<Parts>& parts) {
  return parts ? std::optional(std::make_from_tuple<Options>(*parts)) : std::nullopt;
}

/// Calls `work` with views of both arrays and without the GIL.
template <class Work>
auto of_pair(const Input& a, const Input& b, const Work& work) {
  const ArrayView first = view_of(a);
  const ArrayView second = view_of(b);
  return released([&] { return work(first, second); });
}

void bind_scores(nb::module_& module) {
  module.def("ccc",
             [](const Input& a, const Input& b, const OptionalInput& mask, const Execution& execution) {
               const auto inside = view_of(mask);
               return of_pair(a, b, [&](const auto&... both) { return ccc(both..., inside, execution); });
             });
  module.def("dot", [](const Input& a, const Input& b, const OptionalInput& mask, bool normalize,
                       std::int64_t width, const Execution& execution) {
    const std::array both{real_or_complex_view_of(a), real_or_complex_view_of(b)};
    const DotOptions options{normalize, view_of(mask), width};
    return released([&] { return dot(both[0], both[1], options, execution); });
  });
  module.def("stats", [](const Input& image, const OptionalInput& mask, const Execution& execution) {
    const ArrayView view = view_of(image);
    const auto inside = view_of(mask);
    const auto [mean, variance] = released([&] { return stats(view, inside, execution); });
    return std::pair(mean, variance);
  });
  module.def("normalize",
             [](const Input& image, OptionalNumber mean, OptionalNumber divisor, const OptionalInput& mask,
                const std::optional<Output>& out, const Execution& execution) {
               const ArrayView view = view_of(image);
               const Normalization normalization{mean, divisor, view_of(mask)};
               const OutputView target = out ? view_of(*out) : OutputView{};
               return share_if_any(released([&] {
                 if (!out) return normalize(view, normalization, execution);
                 normalize(view, target, normalization, execution);
                 return Array();
               }));
             });
  module.def("value_at_wrap",
             [](const Input& image, const Shape& index) { return value_at_wrap(view_of(image), index); });
  module.def("ccc_tomo", [](const Input& a, const OptionalInput& b, const OptionalInput& mask, bool normalize,
                            const Execution& execution) {
    const CccTomoOptions options{normalize, view_of(mask)};
    return of_pair(a, b.value_or(a), [&](const ArrayView& first, const ArrayView& second) {
      return b ? ccc_tomo(first, second, options, execution) : ccc_tomo(first, normalize, execution);
    });
  });
  module.def(
      "fsc_tomo", [](const Input& a, const Input& b, const OptionalInput& mask, OptionalNumber floor_a,
                     OptionalNumber floor_b, const OptionalRange& tilts_a, const OptionalRange& tilts_b,
                     double sigmas, double low, double high, const Execution& execution) {
        const FscTomoOptions options{floor_a, floor_b, tilt_range_of(tilts_a), tilt_range_of(tilts_b), sigmas,
                                     low,     high,    view_of(mask)};
        return of_pair(a, b, [&](const auto&... both) { return fsc_tomo(both..., options, execution); });
      });
}

void bind_curves(nb::module_& module) {
  module.def("fsc", [](const Input& a, const Input& b, std::string_view counting, double width,
                       const Execution& execution) {
    const FscOptions options{kCountings.parse(counting), width};
    return parts_of(of_pair(a, b, [&](const auto&... both) { return fsc(both..., options, execution); }));
  });
  module.def("crossing", [](const Numbers& frequency, const Numbers& correlation, const Numbers& levels) {
    const Resolution found = Curve{frequency, correlation, {}, {}}.resolution(levels);
    return nb::make_tuple(found.shell, found.at_shell, found.interpolated, found.crosses,
                          found.last_crossing);
  });
  module.def("half_bit", [](const Numbers& full_count, std::string_view symmetry, OptionalNumber filling) {
    return Curve{{}, {}, {}, full_count}.half_bit(static_cast<int>(symmetry_group(symmetry).size()), filling);
  });
}

void bind_postprocessing(nb::module_& module) {
  module.def("sphere", [](const Shape& shape, double radius, double edge) {
    return share(released([&] { return sphere(shape, radius, edge); }));
  });
  module.def("soft_mask", [](const Input& map, const MaskParts& parts, const Execution& execution) {
    const auto options = std::make_from_tuple<MaskOptions>(parts);
    return compute_from(map, [&](const ArrayView& view) { return soft_mask(view, options, execution); });
  });
  module.def("sharpen", [](const Input& map, const Numbers& correlation, double pixel_size,
                           const SharpenParts& parts, const Execution& execution) {
    const ArrayView view = view_of(map);
    const auto options = std::make_from_tuple<SharpenOptions>(parts);
    const Sharpened result =
        released([&] { return sharpen(view, correlation, pixel_size, options, execution); });
    return std::pair(share(result.map), result.bfactor);
  });
  module.def("postprocess", [](const Input& half1, const Input& half2, double pixel_size,
                               const OptionalInput& mask, bool makes_mask, bool force_mask,
                               OptionalNumber randomize_from, std::uint64_t seed,
                               const std::optional<SharpenParts>& sharpening, const Execution& execution) {
    const PostprocessOptions options{.pixel_size = pixel_size,
                                     .mask = view_of(mask),
                                     .auto_mask = makes_mask ? std::optional(MaskOptions{}) : std::nullopt,
                                     .force_mask = force_mask,
                                     .randomize_from = randomize_from,
                                     .seed = seed,
                                     .sharpen = options_of<SharpenOptions>(sharpening)};
    const Postprocessed result =
        of_pair(half1, half2, [&](const auto&... both) { return postprocess(both..., options, execution); });
    return nb::make_tuple(nb::make_tuple(parts_of(result.unmasked), parts_of(result.masked),
                                         parts_of(result.randomized), parts_of(result.corrected)),
                          nb::make_tuple(share_if_any(result.mask), share_if_any(result.sharpened.map),
                                         share_if_any(result.sharpened_masked)),
                          result.resolution, result.masked_resolution, result.uses_mask,
                          result.randomized_from, result.sharpened.bfactor);
  });
  module.def("local_resolution",
             [](const Input& half1, const Input& half2, double pixel_size, double sampling,
                double randomize_from, double worst, std::uint64_t seed, bool filter, double bfactor,
                const Execution& execution, OptionalProgress progress) {
               const LocalOptions options{pixel_size, sampling, randomize_from, worst, seed, filter, bfactor};
               const ProgressCallback callback = progress_of(progress);
               const auto [resolution, filtered] = of_pair(half1, half2, [&](const auto&... both) {
                 return local_resolution(both..., options, execution, callback);
               });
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
