#pragma once

#include "wavefold/cryo_files.hpp"
#include "workflows/compare/maps.hpp"

namespace wavefold::workflows {

/// Puts the pass band, the weights and a flipped tilt range into `filter`, but not the files of `tilts`.
void settle_filter(Job& job, Maps& maps, const FilterOptions& options, compare::Filter& filter);

/// What the files of `tilts` say of a series, or nothing if there are none. Several files of one series add
/// up, and if the job `has_several` series, each takes those of its name.
std::optional<io::TiltFile> read_series(Job& job, const FilterOptions& options, const std::string& series,
                                        bool has_several);

/// Puts them into a filter: as a range if they are only angles.
void use_tilts(Job& job, const Maps& maps, const io::TiltFile& tilts, compare::Filter& filter);

inline compare::TiltRange range_of(const io::TiltFile& tilts) {
  const auto [low, high] = std::ranges::minmax(tilts.angles);
  return {low, high};
}

}  // namespace wavefold::workflows
