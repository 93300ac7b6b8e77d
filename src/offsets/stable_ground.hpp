#pragma once

// Correcting a field by the ground that did not move.

#include "offsets/part.hpp"

namespace wavefold::offsets {

/// For each window, whether at least 90 % of it lies where the mask is neither 0 nor NaN. The mask starts at
/// `first`.
std::vector<bool> lie_on_stable_ground(const std::vector<Region>& windows, const Raster& mask, Pair first);

/// Throws if so many windows on stable ground are too few. `kind` says which were counted.
void require_stable_ground(std::int64_t count, std::int64_t windows, std::string_view kind);

/// Takes the stable cells' median out of the offsets, after their stripes if it is to `destripe`. The
/// variances grow by as much as those cells scatter beyond their own.
void correct_by_stable_ground(Field& field, const std::vector<bool>& is_stable, bool destripe, int threads);

}  // namespace wavefold::offsets
