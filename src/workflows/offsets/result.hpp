#pragma once

#include "workflows/offsets/velocity.hpp"

namespace wavefold::workflows {

/// What the workflow writes and draws.
struct OffsetResult {
  offsets::Options options;
  offsets::Field field{};  ///< Before the matching, its layout.
  std::optional<offsets::Filtered> filtered{};
  std::optional<Velocities> velocities{};
  std::optional<io::Georeference> georeference{};  ///< The reference's.

  [[nodiscard]] bool is_regular() const { return field.skip.has_value(); }
  [[nodiscard]] bool is_matched(std::int64_t cell) const {
    return field.matches[cell].estimate.status == offsets::Status::matched;
  }
  /// The displacement after the outlier test if there was one, and NaN where it is unreliable.
  [[nodiscard]] offsets::Offset best(std::int64_t cell) const {
    if (filtered) return filtered->offsets[cell];
    return is_matched(cell) ? field.matches[cell].total() : offsets::kNoOffset;
  }
};

}  // namespace wavefold::workflows
