#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <optional>

#include "calls.hpp"
#include "wavefold/array.hpp"

namespace wavefold::python {

namespace nb = nanobind;

using Input = nb::ndarray<nb::ro>;
using OptionalInput = std::optional<Input>;
using Output = nb::ndarray<float, nb::c_contig>;
/// An object with `__dlpack__`, which the package turns into the caller's kind of array.
using Result = nb::ndarray<nb::array_api>;

/// Throws a `TypeError` if it is complex.
ArrayView view_of(const Input& array);
std::optional<ArrayView> view_of(const std::optional<Input>& array);
std::vector<ArrayView> views_of(const std::vector<Input>& arrays);
ArrayView real_or_complex_view_of(const Input& array);
OutputView view_of(const Output& array);
Result share(const Array& array);
/// None for an array that was not made.
std::optional<Result> share_if_any(const Array& array);

/// Calls `work` without the GIL, and hands the array that it gives to Python.
template <class Work, class... Arguments>
Result compute(const Work& work, const Arguments&... arguments) {
  return share(released(work, arguments...));
}

}  // namespace wavefold::python
