#pragma once

// What the comparison's bindings pass to and from Python.

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <cstring>

#include "arrays.hpp"
#include "compare/names.hpp"

namespace wavefold::python {

using OptionalRange = std::optional<std::array<double, 2>>;

inline std::optional<compare::TiltRange> tilt_range_of(const OptionalRange& range) {
  return range ? std::optional(compare::TiltRange{(*range)[0], (*range)[1]}) : std::nullopt;
}

using Rotations = nb::ndarray<const double, nb::shape<-1, 3, 3>, nb::c_contig, nb::device::cpu>;
/// The tilt range, the band with its edges, and the weight volume.
using FilterParts = std::tuple<OptionalRange, std::optional<std::array<double, 4>>, OptionalInput>;

inline compare::Filter filter_of(const FilterParts& parts) {
  const auto& [tilts, band, weight] = parts;
  return {.tilt_range = tilt_range_of(tilts),
          .band = band ? std::optional(std::make_from_tuple<compare::Band>(*band)) : std::nullopt,
          .weight = view_of(weight)};
}

inline std::vector<compare::Matrix> matrices_of(const std::optional<Rotations>& rotations) {
  std::vector<compare::Matrix> matrices(rotations ? rotations->shape(0) : 0);
  if (rotations) std::memcpy(matrices.data(), rotations->data(), rotations->nbytes());
  return matrices;
}

inline Result share_matrices(const std::vector<compare::Matrix>& matrices) {
  const Array array({std::ssize(matrices), 3, 3}, DType::float64);
  std::ranges::copy(matrices, array.data<compare::Matrix>());
  return share(array);
}

/// The members of `MatchOptions`, in their order.
using MatchParts = std::tuple<OptionalInput, std::optional<bool>, OptionalNumber, std::optional<Rotations>,
                              std::string, FilterParts, bool, bool, bool>;

inline compare::MatchOptions match_options_of(const MatchParts& parts) {
  const auto& [mask, rotate_mask, step, rotations, symmetry, filter, whiten, invert, mirror] = parts;
  return {view_of(mask), rotate_mask, step,  matrices_of(rotations), symmetry, filter_of(filter),
          whiten,        invert,      mirror};
}

/// Its four rows.
inline Result parts_of(const compare::Curve& curve) {
  const Array rows({4, std::ssize(curve.frequency)}, DType::float64);
  auto* next = rows.data<double>();
  for (const auto* row : {&curve.frequency, &curve.correlation, &curve.count, &curve.full_count})
    next = std::ranges::copy(*row, next).out;
  return share(rows);
}

}  // namespace wavefold::python
