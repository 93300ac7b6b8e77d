#include <nanobind/stl/array.h>
#include <nanobind/stl/vector.h>

#include "../bindings.hpp"
#include "../keywords.hpp"
#include "wavefold/deconvolve.hpp"
#include "wavefold/deskew.hpp"
#include "wavefold/multiview.hpp"
#include "wavefold/psf.hpp"

namespace wavefold::python {
namespace {

template <Array (*Model)(const psf::Optics&, const psf::Sampling&, int)>
Result from_model(const Keywords& keywords) {
  return compute(Model, keywords.as<psf::Optics>(), keywords.as<psf::Sampling>(),
                 keywords.execution().threads);
}

template <Array (*Model)(const psf::Optics&, const psf::Sectioning&, const psf::Sampling&, int)>
Result from_sectioning_model(const Keywords& keywords) {
  return compute(Model, keywords.as<psf::Optics>(), keywords.as<psf::Sectioning>(),
                 keywords.as<psf::Sampling>(), keywords.execution().threads);
}

Array gaussian_model(const psf::Optics& optics, const psf::Sampling& sampling, int /*threads*/) {
  return psf::gaussian(optics, sampling);
}

}  // namespace

void bind_psfs(nb::module_& module) {
  publish_table<psf::Optics>("PsfOptics");
  publish_table<psf::Sectioning>("PsfSectioning");
  publish_table<psf::Sampling>("PsfSampling");
  publish_table<psf::PrepareOptions>("PrepareOptions");
  publish_table<psf::WienerButterworthOptions>("WienerButterworthOptions");
  module.def("gibson_lanni", from_model<psf::gibson_lanni>);
  module.def("born_wolf", from_model<psf::born_wolf>);
  module.def("confocal", from_sectioning_model<psf::confocal>);
  module.def("two_photon", from_sectioning_model<psf::two_photon>);
  module.def("light_sheet", from_sectioning_model<psf::light_sheet>);
  module.def("gaussian_from_optics", from_model<gaussian_model>);
  module.def("gaussian", [](const std::vector<double>& sigma, const Shape& shape) {
    return compute([&] { return psf::gaussian(sigma, shape); });
  });
  module.def("prepare_psf", [](const Input& measured, const Keywords& keywords) {
    return compute(psf::prepare, view_of(measured), keywords.as<psf::PrepareOptions>());
  });
  module.def("wiener_butterworth", [](const Input& forward, const Keywords& keywords) {
    return compute(psf::wiener_butterworth, view_of(forward), keywords.as<psf::WienerButterworthOptions>());
  });
  module.def("transform_psf", [](const Input& raw, const decltype(Affine::rows)& affine) {
    return compute(psf::transform, view_of(raw), Affine{affine});
  });
  module.def("psf_from_beads",
             [](const Input& image, const std::vector<Affine::Point>& positions, const Shape& shape) {
               return compute(psf::from_beads, view_of(image), positions, shape, warn);
             });
  module.def("usable_psf", [](const Input& given, const Keywords& keywords) {
    return share(released(psf::usable, view_of(given), keywords.as<DeconvolveOptions>().prepare_psf,
                          psf::PrepareOptions{}, warn)
                     .taps);
  });
  module.def("skew_psf", [](const Input& upright, const Keywords& keywords) {
    const auto options = keywords.as<DeskewOptions>();
    return compute(psf::skew, view_of(upright), options.shear, options.axis);
  });
}

}  // namespace wavefold::python
