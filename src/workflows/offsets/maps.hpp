#pragma once

// How two images lie to each other on the map.

#include "wavefold/workflows/offsets.hpp"
#include "workflows/job.hpp"

namespace wavefold::workflows {

inline bool is_on_a_map(const std::optional<io::Georeference>& place) {
  return place && place->control_points.empty();
}

bool have_one_crs(const io::Georeference& first, const io::Georeference& second, const Path& path);

/// Gives the secondary the origin that it has on the reference's grid. If its coordinate system or its pixels
/// differ, it is resampled onto that grid instead, and the result is true.
bool align(offsets::Image& secondary, const io::Georeference& its_place, const io::Georeference& place,
           Pair size, const Execution& execution);

}  // namespace wavefold::workflows
