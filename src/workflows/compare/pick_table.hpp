#pragma once

// The picks of a search, in the columns that another program reads.

#include "wavefold/cryo_files.hpp"
#include "workflows/compare/pose_table.hpp"

namespace wavefold::workflows {

inline constexpr const char* kSignificanceLabel = "wavefoldSignificance";
inline constexpr const char* kContrastLabel = "wavefoldContrast";
inline constexpr const char* kCtfLabel = "wavefoldCtf";

/// One tomogram of a job of matching.
struct SearchedTomogram {
  MapFile file;
  std::string name;
  std::string series;
  std::optional<io::TiltFile> tilts{};
  compare::Search search{};
};

/// Throws if the layout needs a pixel size that is unknown.
void require_pick_layout(const SearchedTomogram& tomogram, const Maps& maps, const MatchOptions& options);

/// `box` is the template's side.
std::vector<io::StarBlock> pick_blocks(std::span<const SearchedTomogram> tomograms, const Maps& maps,
                                       std::int64_t box, const MatchOptions& options);

}  // namespace wavefold::workflows
