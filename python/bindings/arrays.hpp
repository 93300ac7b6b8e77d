#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <optional>

#include "wavefold/array.hpp"

namespace wavefold::python {

namespace nb = nanobind;

using Input = nb::ndarray<nb::ro>;
using OptionalInput = std::optional<Input>;
using OptionalNumber = std::optional<double>;
using OptionalProgress = std::optional<nb::handle>;
using Output = nb::ndarray<float, nb::c_contig>;
/// An object with `__dlpack__`, which the package turns into the caller's kind of array.
using Result = nb::ndarray<nb::array_api>;

/// Throws a `TypeError` if it is complex.
ArrayView view_of(const Input& array);
std::optional<ArrayView> view_of(const std::optional<Input>& array);
ArrayView real_or_complex_view_of(const Input& array);
OutputView view_of(const Output& array);
Result share(const Array& array);
/// None for an array that was not made.
nb::object share_if_any(const Array& array);

/// Calls `work` without the GIL.
template <class Work>
auto released(const Work& work) {
  const nb::gil_scoped_release release;
  return work();
}

/// Calls `work` with a view of the array and without the GIL, and shares its result.
template <class Work>
Result compute_from(const Input& array, const Work& work) {
  const ArrayView view = view_of(array);
  return share(released([&] { return work(view); }));
}

/// Calls `progress` with each new count unless it is None, and lets Ctrl-C in.
ProgressCallback progress_of(nb::handle progress);
inline ProgressCallback progress_of(OptionalProgress progress) {
  return progress_of(progress.value_or(nb::none()));
}

void bind_compare_maps(nb::module_& module);
void bind_compare_poses(nb::module_& module);
void bind_deconvolution(nb::module_& module);
void bind_holography(nb::module_& module);
void bind_light_sheet(nb::module_& module);
void bind_offsets(nb::module_& module);
void bind_scattered(nb::module_& module);

}  // namespace wavefold::python
