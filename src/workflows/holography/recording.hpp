#pragma once

#include "workflows/holography/input.hpp"

namespace wavefold::workflows::holo {

/// How a job's frames become fields.
class Recording {
 public:
  /// Reads the background, and joins phase steps. What it puts in `method` lasts as long as this object.
  Recording(const Job& job, HoloInput& input, const RecordingOptions& options,
            holography::ReconstructOptions& method);

  /// How many fields the input gives: phase steps give one together.
  [[nodiscard]] std::int64_t count() const { return stepped_ ? 1 : input_.count(); }
  /// [n, y, x].
  [[nodiscard]] Array read(std::int64_t first, std::int64_t count) const;
  /// The first `count` of them, with nothing to write to.
  [[nodiscard]] holography::FrameStream stream(std::int64_t count) const {
    return {count, std::bind_front(&Recording::read, this), {}};
  }
  /// `geometry` and `shifts` in degrees, if the frames are phase steps.
  [[nodiscard]] Json json() const;

 private:
  void join_steps(const Job& job, const RecordingOptions& options, holography::ReconstructOptions& method);

  const HoloInput& input_;
  std::vector<double> shifts_;  ///< In radians.
  Array background_;
  Array dark_;
  std::optional<Array> stepped_;
};

/// `geometry`, `carrier`, `aberration`, `conjugate` and `mosaic`.
Json recording_json(const holography::Setting& setting);
/// Further lines for those, unless the input was a field.
std::string recording_text(const holography::Setting& setting);
/// Those, the depth and its verdict, and the search's curve.
Json json_of(const holography::Setting& setting);
std::string setting_text(const holography::Setting& setting);
/// The metric of a scan, for a picture. The default search has none.
std::string search_name(const holography::FocusOptions& options);

}  // namespace wavefold::workflows::holo
