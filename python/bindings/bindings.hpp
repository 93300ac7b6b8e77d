#pragma once

// The parts of the module. The package gives them their public names, defaults and docstrings.

#include <nanobind/nanobind.h>

#include "wavefold/array.hpp"

namespace wavefold::python {

void bind_calls(nanobind::module_& module);
void bind_tables(nanobind::module_& module);
void bind_io(nanobind::module_& module);
void bind_formats(nanobind::module_& module);
void bind_cluster(nanobind::module_& module);
void bind_workflows(nanobind::module_& module);

void bind_single_view(nanobind::module_& module);
void bind_light_sheet(nanobind::module_& module);
void bind_psfs(nanobind::module_& module);
void bind_offsets(nanobind::module_& module);
void bind_compare_maps(nanobind::module_& module);
void bind_compare_matching(nanobind::module_& module);
void bind_compare_poses(nanobind::module_& module);
void bind_holography(nanobind::module_& module);
void bind_distributed(nanobind::module_& module);

/// As a slice for each axis.
nanobind::tuple slices_of(const Box& box);

}  // namespace wavefold::python
