#pragma once

// The passes before and after the main one. Their `progress` only lets the caller cancel.

#include "offsets/scene.hpp"

namespace wavefold::offsets {

/// Matches a sparse grid over the range `coarse_search`, to whole pixels. That field, cleaned, filled and
/// interpolated, is added to the windows' gross offsets.
void find_gross_offsets(const Scene& scene, const Options& options, const blocks::Resources& resources,
                        Field& field, const ProgressCallback& progress);

/// Matches failures and outliers again at twice the size, up to `max_window`.
void retry_larger(const Scene& scene, const Options& options, const blocks::Resources& resources,
                  Field& field, const ProgressCallback& progress);

}  // namespace wavefold::offsets
