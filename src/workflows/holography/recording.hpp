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

Json json_of(holography::Geometry geometry, const std::optional<RowCol<double>>& carrier);
/// A further line, unless the input was a field.
std::string geometry_text(holography::Geometry geometry, const std::optional<RowCol<double>>& carrier);
/// `geometry`, `carrier` and `depth`, and the scan if there was one.
Json json_of(const holography::Setting& setting);
/// Lines for the geometry and the depth.
std::string setting_text(const holography::Setting& setting);

}  // namespace wavefold::workflows::holo
