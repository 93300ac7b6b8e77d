// The blocks of jobs that Dask hands out.

#include "wavefold/distributed.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "compare/conversions.hpp"
#include "keywords.hpp"

namespace wavefold::python {

nb::tuple slices_of(const Box& box) {
  nb::list slices;
  for (std::size_t axis = 0; axis < box.shape.size(); ++axis)
    slices.append(nb::slice(box.origin[axis], box.origin[axis] + box.shape[axis]));
  return nb::tuple(slices);
}

namespace {

void bind_grids(nb::module_& module) {
  nb::class_<BlockAllowance>(module, "Allowance")
      .def(nb::init<Shape, double, double>())
      .def_ro_static("bytes_per_voxel", &BlockAllowance::kBytesPerVoxel);
  nb::class_<BlockGrid>(module, "BlockGrid")
      .def(nb::init<Shape, Shape, Shape>())
      .def("largest_core", &BlockGrid::largest_core)
      .def("largest_window", &BlockGrid::largest_window)
      .def("__len__", &BlockGrid::size)
      .def("core", [](const BlockGrid& self, std::int64_t index) { return slices_of(self[index].core); })
      .def("window", [](const BlockGrid& self, std::int64_t index) { return slices_of(self[index].window); });
  module.def("task_limits", [](const Keywords& keywords) {
    const Execution execution = keywords.execution();
    return std::tuple(execution.block, execution.memory_limit, execution.gpu_memory_limit);
  });
}

void bind_deconvolution(nb::module_& module) {
  using Self = distributed::Deconvolution;
  using Window = std::tuple<Input, OptionalInput>;
  using Bytes = std::vector<nb::bytes>;
  static constexpr auto kEachOf = [](const Bytes& all) {
    std::vector<Self::Notes> notes(all.size());
    std::ranges::transform(all, notes.begin(), notes_in);
    return notes;
  };
  static constexpr auto kWindowOf = [](const Window& window) {
    return Self::Window{view_of(get<0>(window)), view_of(get<1>(window))};
  };
  nb::class_<Self>(module, "DistributedDeconvolution")
      .def("__init__",
           [](Self* self, const Shape& shape, const Input& psf, const Keywords& keywords,
              const BlockAllowance& allowance) {
             new (self) Self(shape, view_of(psf), keywords.as<DeconvolveOptions>(),
                             keywords.as<TileOptions>(), allowance, keywords.execution());
           })
      .def_prop_ro("grid", &Self::grid)
      .def_prop_ro("iterations", &Self::iterations)
      .def("evidence",
           [](const Self& self, std::int64_t index, const Window& tile) {
             return notes_from(std::mem_fn(&Self::evidence), self, index, kWindowOf(tile));
           })
      .def("rules",
           [](const Self& self, const Bytes& evidence) {
             return notes_from(std::mem_fn(&Self::rules), self, kEachOf(evidence));
           })
      .def("tally",
           [](const Self& self, std::int64_t index, const Window& tile, const nb::bytes& rules) {
             return notes_from(std::mem_fn(&Self::tally), self, index, kWindowOf(tile), notes_in(rules));
           })
      .def("findings",
           [](const Self& self, const nb::bytes& rules, const Bytes& tallies) {
             return notes_from(std::mem_fn(&Self::findings), self, notes_in(rules), kEachOf(tallies),
                               WarningCallback(warn));
           })
      .def("sample",
           [](const Self& self, const Bytes& findings) {
             nb::list windows;
             for (const auto& [volume, box] : self.sample(kEachOf(findings)))
               windows.append(nb::make_tuple(volume, slices_of(box)));
             return windows;
           })
      .def("choose_iterations",
           [](const Self& self, const Bytes& findings, const std::vector<Window>& sample) {
             std::vector<Self::Window> windows(sample.size());
             std::ranges::transform(sample, windows.begin(), kWindowOf);
             return released(std::mem_fn(&Self::choose_iterations), self, kEachOf(findings), windows);
           })
      .def("run", [](Self& self, std::int64_t index, const Window& tile, const nb::bytes& findings,
                     int iterations, const Keywords& keywords) {
        return compute_finite(keywords, std::mem_fn(&Self::run), &self, index, kWindowOf(tile),
                              notes_in(findings), iterations);
      });
}

void bind_convolution(nb::module_& module) {
  using Self = distributed::Convolution;
  nb::class_<Self>(module, "DistributedConvolution")
      .def("__init__",
           [](Self* self, const Shape& shape, const Input& kernel, const Keywords& keywords,
              const BlockAllowance& allowance) {
             new (self) Self(shape, view_of(kernel), keywords.as<ConvolveOptions>(), allowance);
           })
      .def_prop_ro("grid", &Self::grid)
      .def("source", [](const Self& self, std::int64_t index) { return slices_of(self.source(index)); })
      .def("prepare",
           [](Self& self, const Keywords& keywords) {
             released([&](const Execution& execution) { self.prepare(execution); }, keywords.execution());
           })
      .def("run", [](Self& self, std::int64_t index, const Input& voxels) {
        return compute([&](const ArrayView& view) { return self.run(index, view); }, view_of(voxels));
      });
}

void bind_match(nb::module_& module) {
  using Self = distributed::Match;
  nb::class_<Self>(module, "DistributedMatch")
      .def("__init__",
           [](Self* self, const Shape& shape, const Input& particle, const Keywords& keywords,
              const BlockAllowance& allowance) {
             new (self) Self(shape, view_of(particle), keywords.as<compare::MatchOptions>(), allowance);
           })
      .def_prop_ro("grid", &Self::grid)
      .def_static("needs_whitening",
                  [](const Input& pilot, const OptionalInput& mask, bool is_part, const Input& particle,
                     const Keywords& keywords) {
                    return released(Self::needs_whitening, view_of(pilot), view_of(mask), is_part,
                                    view_of(particle), keywords.as<compare::MatchOptions>(),
                                    keywords.execution());
                  })
      .def_prop_ro("radius", [](const Self& self) { return self.search().radius; })
      .def_prop_ro("diameter", [](const Self& self) { return self.search().diameter; })
      .def_prop_ro("is_settled", &Self::is_settled)
      .def("rotations", [](const Self& self) { return share_matrices(self.search().rotations); })
      .def("source", [](const Self& self, std::int64_t index) { return slices_of(self.source(index)); })
      .def("samples",
           [](const Self& self) {
             nb::list boxes;
             for (const Box& box : self.samples()) boxes.append(slices_of(box));
             return boxes;
           })
      .def("study",
           [](const Self& self, double mean, double deviation, const std::vector<Input>& samples,
              bool whitens) {
             const Execution one_thread{.device = Device::cpu(), .threads = 1, .warning = warn};
             return share_if_any(self.study(mean, deviation, views_of(samples), whitens, one_thread).gains);
           })
      .def("prepare",
           [](Self& self, double mean, double deviation, const OptionalInput& gains, bool is_masked,
              const Keywords& keywords) {
             const Self::Overview overview{mean, deviation, gains ? to_host(view_of(*gains)) : Array()};
             released([&](const Execution& execution) { self.prepare(overview, is_masked, execution); },
                      keywords.execution());
           })
      .def("run", [](Self& self, std::int64_t index, const Input& voxels, const OptionalInput& mask) {
        const ArrayView view = view_of(voxels);
        const auto inside = view_of(mask);
        const ProgressCallback poll = Keywords(nb::dict()).progress();
        const Self::Maps maps = released([&] { return self.run(index, view, inside, [&] { poll(0, 0); }); });
        return std::tuple(share(maps.score), share(maps.index), maps.squared_scores, maps.voxels,
                          maps.used_float16);
      });
}

}  // namespace

void bind_distributed(nb::module_& module) {
  bind_grids(module);
  bind_convolution(module);
  bind_deconvolution(module);
  bind_match(module);
}

}  // namespace wavefold::python
