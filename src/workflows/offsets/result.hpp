#pragma once

#include <array>
#include <optional>

#include "wavefold/io.hpp"
#include "wavefold/offsets.hpp"

namespace wavefold::workflows {

/// Turns offsets into metres per day.
struct VelocityScale {
  std::array<RowCol<double>, 2> per_pixel;  ///< For each component.
  double days;
  bool is_on_a_map;  ///< The components are x and y, and else down and across.

  [[nodiscard]] double component(int index, offsets::Offset offset) const {
    return per_pixel.at(index).row * offset.row + per_pixel.at(index).col * offset.col;
  }
};

/// What the workflow writes and draws.
struct OffsetResult {
  offsets::Options options;
  offsets::Field field{};
  std::optional<offsets::Filtered> filtered{};
  std::optional<VelocityScale> velocity{};
  std::optional<io::Georeference> georeference{};  ///< The reference's.

  [[nodiscard]] bool is_regular() const { return options.grid.centers.empty(); }
  /// The displacement after the outlier test if there was one, and NaN where it is unreliable.
  [[nodiscard]] offsets::Offset best(std::int64_t cell) const {
    if (filtered) return filtered->offsets[cell];
    const offsets::Match& match = field.matches[cell];
    return match.estimate.status == offsets::Status::matched ? match.total() : offsets::kNoOffset;
  }
};

}  // namespace wavefold::workflows
