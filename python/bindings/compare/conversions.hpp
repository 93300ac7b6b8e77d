#pragma once

// What the comparison's bindings pass to and from Python.

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "../keywords.hpp"
#include "wavefold/compare.hpp"

namespace wavefold::python {

inline Result share_matrices(const std::vector<compare::Matrix>& matrices) {
  const Array array({std::ssize(matrices), 3, 3}, DType::float64);
  std::ranges::copy(matrices, array.data<compare::Matrix>());
  return share(array);
}

/// A curve's four rows.
inline Result share_curve(const compare::Curve& curve) {
  const Array rows({4, std::ssize(curve.frequency)}, DType::float64);
  auto* next = rows.data<double>();
  for (const auto* row : {&curve.frequency, &curve.correlation, &curve.count, &curve.full_count})
    next = std::ranges::copy(*row, next).out;
  return share(rows);
}

}  // namespace wavefold::python
