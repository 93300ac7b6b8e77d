#pragma once

#include "blocks/ends.hpp"
#include "wavefold/compare/match.hpp"

namespace wavefold::compare {

/// As `find_peaks`, but only among the voxels that none of their neighbours exceeds, and without a warning.
std::vector<Peak> find_summits(const blocks::Input& score, const PeakOptions& options);

/// Says why nothing was picked.
void warn_of_no_pick(const Shape& shape, double radius, const WarningCallback& warning);

}  // namespace wavefold::compare
