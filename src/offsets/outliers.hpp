#pragma once

#include "wavefold/offsets.hpp"

namespace wavefold::offsets {

/// Gives each `wanted` cell that has no offset the median of its neighbours, working inward from a gap's rim.
void fill_gaps(std::vector<Offset>& offsets, Pair shape, int radius, const std::function<bool(int)>& wanted);

}  // namespace wavefold::offsets
