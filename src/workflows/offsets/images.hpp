#pragma once

// The two images of the offsets workflow, with all that their files say of missing data and of the map.

#include "wavefold/workflows/offsets.hpp"
#include "workflows/job.hpp"

namespace wavefold::workflows {

struct ImagePair {
  ImagePair(Job& job, const Input& first, const Input& second, const PairOptions& options, bool is_stack);

  /// Its own no-data value hides samples too. It must lie where the reference does.
  [[nodiscard]] Source open_on_reference(Job& job, const Input& mask) const;
  [[nodiscard]] const Source& reference_samples() const { return std::get<Source>(reference.samples); }

  offsets::Image reference{Source{}};
  offsets::Image secondary{Source{}};
  std::optional<io::Georeference> georeference;  ///< The reference's.
  bool is_reprojected = false;                   ///< The secondary is resampled onto the reference's grid.
};

}  // namespace wavefold::workflows
