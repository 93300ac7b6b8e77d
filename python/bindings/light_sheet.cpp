#include <nanobind/stl/array.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "deconvolution/names.hpp"
#include "wavefold/deskew.hpp"

namespace wavefold::python {
namespace {

using namespace deconvolution;
using namespace nb::literals;
using Inputs = std::vector<Input>;
using Rows = decltype(Affine::rows);

std::vector<ArrayView> views_of(const Inputs& arrays) {
  std::vector<ArrayView> views(arrays.size());
  std::ranges::transform(arrays, views.begin(), [](const Input& array) { return view_of(array); });
  return views;
}

Result run_multiview(const Inputs& views, const Inputs& psfs, const Inputs& weights, int iterations,
                     std::string_view mode, double tikhonov, const std::variant<double, std::string>& osem,
                     const std::variant<std::string, Input>& start, std::string_view outside,
                     const Execution& execution, nb::handle progress) {
  MultiviewOptions options{.iterations = iterations,
                           .mode = kModes.parse(mode),
                           .tikhonov = tikhonov,
                           .outside = kOutsideRules.parse(outside)};
  if (const auto* rule = std::get_if<std::string>(&osem)) options.osem_rule = kOsemRules.parse(*rule);
  if (const auto* factor = std::get_if<double>(&osem)) options.osem = *factor;
  if (const auto* name = std::get_if<std::string>(&start)) options.start = kMultiviewStarts.parse(*name);
  if (const auto* image = std::get_if<Input>(&start)) options.start_image = view_of(*image);
  const std::array arrays{views_of(views), views_of(psfs), views_of(weights)};
  const ProgressCallback callback = progress_of(progress);
  return share(released([&] {
    return deconvolve_multiview(arrays[0], arrays[1], arrays[2], options, execution, callback).image;
  }));
}

}  // namespace

void bind_light_sheet(nb::module_& module) {
  module.def("deconvolve_multiview", run_multiview, "views"_a, "psfs"_a, "weights"_a, "iterations"_a,
             "mode"_a, "tikhonov"_a, "osem"_a, "start"_a, "outside"_a, "execution"_a, "progress"_a.none());
  module.def("register_view", [](const Input& raw, const Rows& affine, const Shape& origin,
                                 const Shape& shape, double border, double range, int threads) {
    const ArrayView view = view_of(raw);
    const auto [voxels, weights] =
        released([&] { return register_view(view, {affine}, {origin, shape}, {border, range}, threads); });
    return std::pair(share(voxels), share(weights));
  });
  module.def("transform_psf", [](const Input& psf, const Rows& affine) {
    return compute_from(psf, [&](const ArrayView& view) { return psf::transform(view, {affine}); });
  });
  module.def("psf_from_beads", [](const Input& image, const std::vector<Affine::Point>& positions,
                                  const Shape& shape, const Execution& execution) {
    return compute_from(image, [&](const ArrayView& view) {
      return psf::from_beads(view, positions, shape, execution.warning);
    });
  });
  module.def("skew_psf", [](const Input& psf, double shear) {
    return compute_from(psf, [&](const ArrayView& view) { return psf::skew(view, shear); });
  });
  module.def("shear_of", shear_of);
  module.def("deskew", [](const Input& stack, double shear, double fill, bool rotate, double angle,
                          const Execution& execution) {
    return compute_from(
        stack, [&](const ArrayView& view) { return deskew(view, {shear, fill, rotate, angle}, execution); });
  });
}

}  // namespace wavefold::python
