#pragma once

// A field of offsets as named bands.

#include "io/bands.hpp"
#include "workflows/offsets/result.hpp"

namespace wavefold::workflows {

/// Bands that have a file of their own in ISCE's set.
struct BandGroup {
  std::string suffix;
  std::vector<io::Band> bands;
};

/// They read `result`, which must outlive them and may still be a layout.
std::vector<BandGroup> groups_of(const OffsetResult& result, bool with_gross, bool flips_cross_term);

}  // namespace wavefold::workflows
