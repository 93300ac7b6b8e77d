#pragma once

// From the tones of several bands of frequencies to one depth, on the host.

#include <complex>
#include <span>

#include "wavefold/holography/focus.hpp"

namespace wavefold::holography {

/// The depths that a search may give.
struct DepthRange {
  double low = -INFINITY;
  double high = INFINITY;
  bool takes_either_sign = false;

  [[nodiscard]] bool holds(double depth) const { return depth >= low && depth <= high; }
  [[nodiscard]] bool allows(double depth) const {
    return holds(depth) || (takes_either_sign && holds(-depth));
  }
};

/// A tone's significance against the depth, from the frequencies below some limit.
struct ToneBand {
  double depth_of_field;
  double spacing;                   ///< Between the depths, whose middle one is 0.
  std::vector<float> significance;  ///< |sum| / sqrt(2 sum |terms|^2).
  double ceiling;                   ///< That of a perfect tone.

  [[nodiscard]] double depth(double index) const {
    return (index - 0.5 * static_cast<double>(significance.size() - 1)) * spacing;
  }
};

struct Tone {
  Focus focus{.verdict = Verdict::none};  ///< `uncertain` if any band has a peak.
  bool has_contrast = false;
  std::size_t voters = 0;  ///< The bands that agree on its depth.
  double significance = 0;
  double ceiling = 0;
  bool stands_alone = false;    ///< In line: whether no strong peak lies beyond it or at half its depth.
  std::vector<Focus> rivals{};  ///< The peaks of bands that disagree with it and each other, finest first.

  [[nodiscard]] bool is_clear() const { return significance > 13; }
  /// No flaw of the sensor's response makes so many turns.
  [[nodiscard]] bool is_far() const { return std::abs(focus.depth) > 20 * focus.depth_of_field; }
  /// Whether it is sure with no look at images, as the tone of an in-line frame must be.
  [[nodiscard]] bool is_sure_in_line() const;
};

/// The largest group of three or more bands whose peaks agree wins, or else the highest peak. In line that
/// always wins if it is clear and far, as the rings of one large particle can outvote it.
Tone vote(std::span<const ToneBand> bands, const DepthRange& range, bool is_in_line);

}  // namespace wavefold::holography
