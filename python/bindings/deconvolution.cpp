#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "core/devices.hpp"
#include "core/elements.hpp"
#include "core/memory.hpp"
#include "deconvolution/names.hpp"
#include "engine/volume.hpp"

namespace wavefold::python {
namespace {

using namespace deconvolution;
using namespace nb::literals;
using Lengths = std::vector<double>;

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

/// `out` is on the host.
void run_tiles(const ArrayView& image, const OutputView& out, const ArrayView& psf,
               const DeconvolveOptions& options, const Shape& overlap, const Execution& execution,
               const ProgressCallback& progress) {
  Array storage;
  const ArrayView on_host = view_on_host(image, storage);
  const Source source{.shape = image.shape,
                      .read = [&](const Box& box) { return to_host(on_host.part(box)); }};
  const Sink sink = [&](const Shape& origin, const ArrayView& part) {
    engine::copy_into({out, {origin, part.shape}}, part);
  };
  deconvolve_tiles(source, sink, psf, options, {.overlap = overlap}, execution, progress);
}

void bind_plans(nb::module_& module) {
  nb::class_<Convolver>(module, "Convolver")
      .def("__init__",
           [](Convolver* self, const Shape& shape, const Input& kernel, std::string_view boundary,
              const Execution& execution) {
             const ArrayView taps = view_of(kernel);
             const ConvolveOptions options{.boundary = kConvolutionBoundaries.parse(boundary)};
             released([&] { new (self) Convolver(shape, taps, options, execution); });
           })
      .def("info", &Convolver::info)
      .def(
          "run",
          [](Convolver& self, const Input& image, const std::optional<Output>& out, nb::handle progress) {
            const ProgressCallback callback = progress_of(progress);
            return run_into(image, out,
                            [&](const ArrayView& in, const OutputView& to) { self.run(in, to, callback); });
          },
          "image"_a, "out"_a.noconvert().none(), "progress"_a.none());

  nb::class_<DeconvolveOptions>(module, "DeconvolveOptions")
      .def(
          "__init__",
          [](DeconvolveOptions* self, std::optional<int> iterations, std::string_view boundary,
             std::string_view acceleration, std::string_view back_projector, double wiener_alpha,
             std::optional<double> butterworth_beta, int butterworth_order, std::string_view start,
             double background, double tolerance, double total_variation, const Lengths& voxel_size,
             std::optional<double> floor) {
            new (self) DeconvolveOptions{.iterations = iterations,
                                         .boundary = kDeconvolutionBoundaries.parse(boundary),
                                         .acceleration = kAccelerations.parse(acceleration),
                                         .back_projector = kBackProjectors.parse(back_projector),
                                         .wiener_butterworth = {.alpha = wiener_alpha,
                                                                .beta = butterworth_beta,
                                                                .order = butterworth_order},
                                         .start = kStarts.parse(start),
                                         .background = background,
                                         .tolerance = tolerance,
                                         .total_variation = total_variation,
                                         .voxel_size = voxel_size,
                                         .floor = floor};
          },
          "iterations"_a.none(), "boundary"_a, "acceleration"_a, "back_projector"_a, "wiener_alpha"_a,
          "butterworth_beta"_a.none(), "butterworth_order"_a, "start"_a, "background"_a, "tolerance"_a,
          "total_variation"_a, "voxel_size"_a, "floor"_a.none());

  nb::class_<Deconvolver>(module, "Deconvolver")
      .def("__init__",
           [](Deconvolver* self, const Shape& shape, const Input& psf, const DeconvolveOptions& options,
              const Execution& execution) {
             const ArrayView taps = view_of(psf);

             released([&] { new (self) Deconvolver(shape, taps, options, execution); });
           })
      .def("info", &Deconvolver::info)
      .def(
          "run",
          [](Deconvolver& self, const Input& image, const std::optional<Output>& out, nb::handle progress) {
            const ProgressCallback callback = progress_of(progress);
            DeconvolveReport report;
            auto result = run_into(image, out, [&](const ArrayView& in, const OutputView& to) {
              report = self.run(in, to, callback);
            });
            return nb::make_tuple(std::move(result), report.iterations, report.divergence);
          },
          "image"_a, "out"_a.noconvert().none(), "progress"_a.none());

  module.def(
      "deconvolve_tiles",
      [](const Input& image, const Input& psf, const DeconvolveOptions& options, const Shape& overlap,
         const Execution& execution, nb::handle progress) {
        const ArrayView taps = view_of(psf);
        const ProgressCallback callback = progress_of(progress);
        return run_into(image, {}, [&](const ArrayView& in, const OutputView& to) {
          through_host(to, [&](const OutputView& out) {
            run_tiles(in, out, taps, options, overlap, near(execution, in.device), callback);
          });
        });
      },
      "image"_a, "psf"_a, "options"_a, "overlap"_a, "execution"_a, "progress"_a.none());
}

void bind_psfs(nb::module_& module) {
  nb::class_<psf::Optics>(module, "Optics")
      .def(nb::init<double, double, double, std::optional<double>, double>(), "wavelength"_a, "na"_a,
           "immersion_index"_a, "sample_index"_a = nb::none(), "depth"_a = 0.0);
  nb::class_<psf::Sampling>(module, "Sampling")
      .def(nb::init<Lengths, Shape, Shape, int, bool>(), "voxel_size"_a, "shape"_a, "image_shape"_a,
           "oversample"_a = 0, "recenter"_a = true);
  module.def("gibson_lanni", [](const psf::Optics& optics, const psf::Sampling& sampling, int threads) {
    return share(released([&] { return psf::gibson_lanni(optics, sampling, threads); }));
  });
  module.def("born_wolf", [](const psf::Optics& optics, const psf::Sampling& sampling, int threads) {
    return share(released([&] { return psf::born_wolf(optics, sampling, threads); }));
  });
  module.def("gaussian_from_optics", [](const psf::Optics& optics, const psf::Sampling& sampling) {
    return share(released([&] { return psf::gaussian(optics, sampling); }));
  });
  module.def("gaussian", [](const Lengths& sigma, const Shape& shape) {
    return share(released([&] { return psf::gaussian(sigma, shape); }));
  });
  module.def(
      "prepare_psf",
      [](const Input& measured, std::optional<double> background, const Lengths& voxel_size,
         const Lengths& target_voxel_size, const Shape& shape) {
        const ArrayView view = view_of(measured);
        return share(
            released([&] { return psf::prepare(view, {background, voxel_size, target_voxel_size, shape}); }));
      },
      "measured"_a, "background"_a.none(), "voxel_size"_a, "target_voxel_size"_a, "shape"_a);
  module.def(
      "wiener_butterworth",
      [](const Input& psf, double alpha, std::optional<double> beta, int order) {
        const ArrayView view = view_of(psf);
        return share(released([&] { return psf::wiener_butterworth(view, {alpha, beta, order}); }));
      },
      "psf"_a, "alpha"_a, "beta"_a.none(), "order"_a);
}

}  // namespace

void bind_deconvolution(nb::module_& module) {
  bind_plans(module);
  bind_psfs(module);
}

}  // namespace wavefold::python
