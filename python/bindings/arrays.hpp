#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include "wavefold/array.hpp"

namespace wavefold::python {

namespace nb = nanobind;

using Input = nb::ndarray<nb::ro>;
using Output = nb::ndarray<float, nb::c_contig>;
/// An object with `__dlpack__`, which the package turns into the caller's kind of array.
using Result = nb::ndarray<nb::array_api, float>;

/// Throws a `TypeError` if it is complex.
ArrayView view_of(const Input& array);
ArrayView real_or_complex_view_of(const Input& array);
OutputView view_of(const Output& array);
Result share(const Array& array);

/// Calls `work` without the GIL.
template <class Work>
auto released(const Work& work) {
  const nb::gil_scoped_release release;
  return work();
}

/// Calls `progress` with each new count unless it is None, and lets Ctrl-C in.
ProgressCallback progress_of(nb::handle progress);

void bind_deconvolution(nb::module_& module);
void bind_light_sheet(nb::module_& module);
void bind_offsets(nb::module_& module);

}  // namespace wavefold::python
