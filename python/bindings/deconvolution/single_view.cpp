#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "../bindings.hpp"
#include "../keywords.hpp"
#include "wavefold/compare.hpp"
#include "wavefold/deconvolve.hpp"

namespace wavefold::python {
namespace {

using namespace nb::literals;

/// Runs `work(image, output)` into `out`, or into a new array beside the image, which is returned.
template <class Work>
std::optional<Result> run_into(const Input& image, const std::optional<Output>& out, const Work& work) {
  const ArrayView view = view_of(image);
  if (out) {
    const OutputView target = view_of(*out);
    released([&] { work(view, target); });
    return std::nullopt;
  }
  return share(released([&] {
    Array result = make_result(view.shape, view.device, "the job");
    work(view, result);
    return result;
  }));
}

template <class Plan, class Options>
void make_plan(Plan* self, const Shape& shape, const Input& kernel, const Keywords& keywords) {
  const ArrayView taps = view_of(kernel);
  const auto options = keywords.as<Options>();
  const Execution execution = keywords.execution();
  released([&] { new (self) Plan(shape, taps, options, execution); });
}

std::optional<Result> run_convolver(Convolver& self, const Input& image, const std::optional<Output>& out,
                                    const Keywords& keywords) {
  const ProgressCallback progress = keywords.progress();
  return run_into(image, out,
                  [&, threads = keywords.as<Execution>().threads](const ArrayView& in, const OutputView& to) {
                    self.run(in, to, progress);
                    compare::require_finite(to.view(), threads);
                  });
}

auto run_deconvolver(Deconvolver& self, const Input& image, const std::optional<Output>& out,
                     const OptionalInput& mask, const Keywords& keywords) {
  const ProgressCallback progress = keywords.progress();
  const std::optional<ArrayView> measured = view_of(mask);
  DeconvolveReport report;
  auto result = run_into(image, out, [&](const ArrayView& in, const OutputView& to) {
    report = self.run(in, to, progress, measured);
  });
  const auto [zero_fill, outliers, saturated, lift] = report.defects;
  return std::tuple(std::move(result), report.iterations, report.divergence,
                    std::tuple(zero_fill, outliers, saturated, lift), report.used_float16);
}

Result run_deconvolve(const Input& image, const Input& psf, const Keywords& keywords) {
  return share(released(deconvolve_or_tile, view_of(image), view_of(psf), keywords.as<DeconvolveOptions>(),
                        keywords.as<TileOptions>(), keywords.execution(), keywords.progress()));
}

}  // namespace

void bind_single_view(nb::module_& module) {
  publish_table<ConvolveOptions>("ConvolveOptions");
  publish_table<DeconvolveOptions>("DeconvolveOptions");
  publish_table<TileOptions>("TileOptions");
  nb::class_<PlanInfo>(module, "PlanInfo")
      .def_prop_ro("device", [](const PlanInfo& info) { return info.device.name(); })
      .def_ro("path", &PlanInfo::path)
      .def_ro("padded_shape", &PlanInfo::padded_shape)
      .def_ro("blocks", &PlanInfo::blocks)
      .def_ro("block", &PlanInfo::block);
  nb::class_<Convolver>(module, "Convolver")
      .def("__init__", make_plan<Convolver, ConvolveOptions>)
      .def("info", &Convolver::info)
      .def("run", run_convolver, "image"_a, "out"_a.noconvert().none(), "keywords"_a);
  nb::class_<Deconvolver>(module, "Deconvolver")
      .def("__init__", make_plan<Deconvolver, DeconvolveOptions>)
      .def("info", &Deconvolver::info)
      .def("run", run_deconvolver, "image"_a, "out"_a.noconvert().none(), "mask"_a.none(), "keywords"_a);
  module.def("deconvolve", run_deconvolve);
  module.def("choose_iterations", [](const Input& image, const Input& psf, const Keywords& keywords) {
    return released(choose_iterations, view_of(image), view_of(psf), keywords.as<DeconvolveOptions>(),
                    keywords.execution());
  });
}

}  // namespace wavefold::python
