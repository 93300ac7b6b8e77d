// The rounds of dense offsets, for Dask.

#include "wavefold/distributed.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "../bindings.hpp"
#include "fields.hpp"

namespace wavefold::python {
namespace {

using distributed::Offsets;
using Corner = std::array<int, 2>;
using PieceParts = std::pair<ImageParts, Corner>;
using SampleParts = std::array<std::vector<PieceParts>, 2>;
using OutlineParts = std::tuple<Shape, bool, std::array<double, 2>>;

Offsets::Piece piece_of(const PieceParts& parts) {
  return {image_of(parts.first), {parts.second[0], parts.second[1]}};
}

Offsets::Sample sample_of(const SampleParts& parts) {
  Offsets::Sample sample;
  for (int side = 0; side < 2; ++side)
    std::ranges::transform(parts.at(side), std::back_inserter(sample.at(side)), piece_of);
  return sample;
}

offsets::Outline outline_of(const OutlineParts& parts) {
  const auto& [shape, is_complex, origin] = parts;
  return {shape, is_complex, {origin[0], origin[1]}};
}

Box box_of(const nb::tuple& slices) {
  Box box;
  for (const nb::handle span : slices) {
    box.origin.push_back(nb::cast<std::int64_t>(span.attr("start")));
    box.shape.push_back(nb::cast<std::int64_t>(span.attr("stop")) - box.origin.back());
  }
  return box;
}

}  // namespace

void bind_distributed_offsets(nb::module_& module) {
  nb::class_<Offsets>(module, "DistributedOffsets")
      .def("__init__",
           [](Offsets* self, const OutlineParts& reference, const OutlineParts& secondary,
              const std::optional<Shape>& stable_mask, const Keywords& keywords) {
             auto options = keywords.as<offsets::Options>();
             if (stable_mask) options.stable_mask = Source{.shape = *stable_mask, .read = {}};
             new (self) Offsets(outline_of(reference), outline_of(secondary), options);
           })
      .def_prop_ro("placement", [](const Offsets& self) { return placement_of(self.layout()); })
      .def_prop_ro("rounds", &Offsets::rounds)
      .def_prop_ro(
          "span",
          [](const Offsets& self) { return row_of(self.layout().matches.front().window + self.reach() * 2); })
      .def_static("cell_bytes", &Offsets::cell_bytes)
      .def("warn_of_layout",
           [](const Offsets& self) { offsets::warn_of_no_window_inside(self.layout(), warn); })
      .def("surveyed",
           [](const Offsets& self, int side, Corner size) {
             nb::list pieces;
             for (const auto& [core, read] : self.surveyed(side, {size[0], size[1]}))
               pieces.append(nb::make_tuple(slices_of(core), slices_of(read)));
             return pieces;
           })
      .def_static("survey",
                  [](const PieceParts& piece, const nb::tuple& core) {
                    return notes_from(Offsets::survey, piece_of(piece), box_of(core));
                  })
      .def("sample",
           [](const Offsets& self, int side) {
             nb::list boxes;
             for (const Box& box : self.sample(side)) boxes.append(slices_of(box));
             return boxes;
           })
      .def("decide",
           [](const Offsets& self, const std::array<std::vector<nb::bytes>, 2>& surveys,
              const SampleParts& sample, const Keywords& keywords) {
             std::array<std::vector<Offsets::Notes>, 2> notes;
             for (int side = 0; side < 2; ++side) {
               for (const nb::bytes& one : surveys.at(side)) notes.at(side).emplace_back(notes_in(one));
             }
             return notes_from(std::mem_fn(&Offsets::decide), self, notes, sample_of(sample),
                               keywords.execution());
           })
      .def("source", [](const Offsets& self, int side,
                        const nb::tuple& block) { return slices_of(self.source(side, box_of(block))); })
      .def("match",
           [](const Offsets& self, int round, const nb::bytes& state, const nb::tuple& block,
              const PieceParts& reference, const PieceParts& secondary, const OptionalInput& stable_mask,
              const Keywords& keywords) {
             return compute(std::mem_fn(&Offsets::match), self, round, notes_in(state), box_of(block),
                            std::array{piece_of(reference), piece_of(secondary)},
                            std::optional<offsets::Raster>(view_of(stable_mask)), keywords.execution());
           })
      .def("conclude",
           [](const Offsets& self, int round, const nb::bytes& state, const Input& cells,
              const SampleParts& sample, const Keywords& keywords) {
             return notes_from(std::mem_fn(&Offsets::conclude), self, round, notes_in(state), view_of(cells),
                               sample_of(sample), keywords.execution());
           })
      .def("finish", [](const Offsets& self, const nb::bytes& state, const Keywords& keywords) {
        return tables_of(
            released(std::mem_fn(&Offsets::finish), self, notes_in(state), keywords.execution()));
      });
}

}  // namespace wavefold::python
