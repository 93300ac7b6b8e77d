#pragma once

#include "workflows/compare/maps.hpp"

namespace wavefold::workflows {

/// Puts the tilts, the pass band and the weights of `options` into `filter`.
void settle_filter(Job& job, Maps& maps, const FilterOptions& options, compare::Filter& filter);

}  // namespace wavefold::workflows
