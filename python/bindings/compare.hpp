#pragma once

// What both files of the comparison's bindings pass to and from Python.

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "compare/names.hpp"

namespace wavefold::python {

using OptionalRange = std::optional<std::array<double, 2>>;

inline std::optional<compare::TiltRange> tilt_range_of(const OptionalRange& range) {
  return range ? std::optional(compare::TiltRange{(*range)[0], (*range)[1]}) : std::nullopt;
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
