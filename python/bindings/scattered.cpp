// The blocks of jobs that Dask hands out.

#include "compare/scattered.hpp"

#include "compare.hpp"
#include "core/elements.hpp"
#include "deconvolution/names.hpp"
#include "deconvolution/scattered.hpp"

namespace wavefold::python {
namespace {

using blocks::Allowance;
using compare::ScatteredMatch;
using deconvolution::ScatteredConvolution;

/// As a slice for each axis.
nb::tuple slices_of(const Box& box) {
  nb::list slices;
  for (std::size_t axis = 0; axis < box.shape.size(); ++axis)
    slices.append(nb::slice(box.origin[axis], box.origin[axis] + box.shape[axis]));
  return nb::tuple(slices);
}

void bind_grids(nb::module_& module) {
  nb::class_<Allowance>(module, "Allowance")
      .def(nb::init<Shape, double, double>())
      .def_ro_static("bytes_per_voxel", &Allowance::kBytesPerVoxel);
  nb::class_<BlockGrid>(module, "BlockGrid")
      .def(nb::init<Shape, Shape, Shape>())
      .def("largest_core", &BlockGrid::largest_core)
      .def("largest_window", &BlockGrid::largest_window)
      .def("__len__", &BlockGrid::size)
      .def("core", [](const BlockGrid& self, std::int64_t index) { return slices_of(self[index].core); })
      .def("window", [](const BlockGrid& self, std::int64_t index) { return slices_of(self[index].window); });
  module.def("scattered_tiles",
             [](const Shape& shape, const Input& psf, const DeconvolveOptions& options, const Shape& overlap,
                const Allowance& allowance, const Execution& execution) {
               return deconvolution::scattered_tiles(shape, view_of(psf), options, overlap, allowance,
                                                     execution.warning);
             });
}

void bind_scattered_convolution(nb::module_& module) {
  using Self = ScatteredConvolution;
  nb::class_<Self>(module, "ScatteredConvolution")
      .def("__init__",
           [](Self* self, const Shape& shape, const Input& kernel, std::string_view boundary,
              const Allowance& allowance) {
             new (self) Self(shape, view_of(kernel), {deconvolution::kConvolutionBoundaries.parse(boundary)},
                             allowance);
           })
      .def_prop_ro("grid", &Self::grid)
      .def("source", [](const Self& self, std::int64_t index) { return slices_of(self.source(index)); })
      .def("prepare", &Self::prepare, nb::call_guard<nb::gil_scoped_release>())
      .def("run", [](Self& self, std::int64_t index, const Input& voxels) {
        return compute_from(voxels, [&](const ArrayView& view) { return self.run(index, view); });
      });
}

void bind_scattered_match(nb::module_& module) {
  using Self = ScatteredMatch;
  nb::class_<Self>(module, "ScatteredMatch")
      .def("__init__",
           [](Self* self, const Shape& shape, const Input& particle, const MatchParts& parts,
              const Allowance& allowance) {
             new (self) Self(shape, view_of(particle), match_options_of(parts), allowance);
           })
      .def_prop_ro("grid", &Self::grid)
      .def_prop_ro("radius", [](const Self& self) { return self.setup().search.radius; })
      .def("rotations", [](const Self& self) { return share_matrices(self.setup().search.rotations); })
      .def("source", [](const Self& self, std::int64_t index) { return slices_of(self.source(index)); })
      .def("samples",
           [](const Self& self) {
             nb::list boxes;
             for (const Box& box : self.setup().samples()) boxes.append(slices_of(box));
             return boxes;
           })
      .def("study",
           [](const Self& self, double mean, double deviation, const std::vector<Input>& samples,
              const Execution& execution) {
             const auto sample = [&](std::size_t i) { return blocks::Piece{view_of(samples.at(i))}; };
             return share_if_any(self.setup().study({mean, deviation}, sample, execution).gains);
           })
      .def("prepare",
           [](Self& self, double mean, double deviation, const OptionalInput& gains, bool is_masked,
              const Execution& execution) {
             const compare::Overview overview{{mean, deviation}, gains ? to_host(view_of(*gains)) : Array()};
             released([&] { self.prepare(overview, is_masked, execution); });
           })
      .def("run", [](Self& self, std::int64_t index, const Input& voxels, const OptionalInput& mask) {
        const ArrayView view = view_of(voxels);
        const auto inside = view_of(mask);
        const ProgressCallback poll = progress_of(nb::none());
        const auto [score, best, tally] =
            released([&] { return self.run(index, view, inside, [&] { poll(0, 0); }); });
        return nb::make_tuple(share(score), share(best), tally.squared_scores, tally.voxels);
      });
}

}  // namespace

void bind_scattered(nb::module_& module) {
  bind_grids(module);
  bind_scattered_convolution(module);
  bind_scattered_match(module);
}

}  // namespace wavefold::python
