#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "wavefold/io.hpp"
#include "workflows/plots/chart.hpp"
#include "workflows/plots/projection.hpp"

namespace wavefold::workflows {

inline constexpr int kMostChannelsDrawn = 4;

/// The channel's name or number; empty if the image has one channel.
std::string channel_label(const io::ImageInfo& info, std::int64_t channel);

/// A circle about a voxel.
struct Mark {
  std::array<double, 3> position;  ///< (x, y, z).
  double radius;
};

struct Panel {
  std::string label;
  Projection projection;
  std::array<double, 3> voxel_size{};  ///< (z, y, x) in micrometres; 0 where it is unknown.
  std::vector<Mark> marks{};
  std::optional<double> gamma{};  ///< In place of the figure's.
  double saturated = 1e-3;  ///< The share of the pixels that is white, so that a hot spot hides nothing.
};

/// Volumes side by side, each seen from above and from the side, on a grey scale of its own.
struct Figure {
  std::string title;
  std::vector<std::vector<Panel>> rows{};
  double gamma = 1;  ///< Below 1 it brings out faint light.
  std::string caption = "Maximum projections";
  std::map<std::size_t, Chart> charts{};  ///< Each ends the row of its number.

  [[nodiscard]] std::string svg() const;
};

}  // namespace wavefold::workflows
