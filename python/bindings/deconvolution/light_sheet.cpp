#include <nanobind/stl/array.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "../bindings.hpp"
#include "../keywords.hpp"
#include "wavefold/deskew.hpp"
#include "wavefold/multiview.hpp"

namespace wavefold::python {
namespace {

using Inputs = std::vector<Input>;

Result run_multiview(const Inputs& views, const Inputs& psfs, const Inputs& weights,
                     const Keywords& keywords) {
  return share_finite(released(deconvolve_multiview, views_of(views), views_of(psfs), views_of(weights),
                               keywords.as<MultiviewOptions>(), keywords.execution(), keywords.progress())
                          .image,
                      keywords);
}

std::pair<Result, Result> run_register_view(const Input& raw, const decltype(Affine::rows)& affine,
                                            const Shape& origin, const Shape& shape,
                                            const Keywords& keywords) {
  const auto [voxels, weights] =
      released(register_view, view_of(raw), Affine{affine}, Box{origin, shape}, keywords.as<Blending>(),
               keywords.execution().threads, warn, keywords.execution().device);
  return {share(voxels), share(weights)};
}

}  // namespace

void bind_light_sheet(nb::module_& module) {
  publish_table<MultiviewOptions>("MultiviewOptions");
  publish_table<Blending>("Blending");
  publish_table<DeskewOptions>("DeskewOptions");
  module.def("deconvolve_multiview", run_multiview);
  module.def("register_view", run_register_view);
  module.def("shear_of", shear_of);
  module.def("deskew", [](const Input& stack, const Keywords& keywords) {
    return compute(deskew, view_of(stack), keywords.as<DeskewOptions>(), keywords.execution());
  });
}

}  // namespace wavefold::python
