#pragma once

// The groups of options that the holography commands share.

#include "cli/holo/input.hpp"

namespace wavefold::cli {

/// "Y,X" as plain numbers.
RowCol<double> row_col_from(std::string_view text);

/// --padding and --band-limit, and --model unless the command has its own.
void declare_propagation(Arguments& arguments, holography::Propagation& propagation, bool& given,
                         bool with_model = true);
/// --interval, --extreme, --roi and --samples. The metric is the command's.
void declare_search(Arguments& arguments, std::optional<holography::Interval>& interval,
                    holography::FocusOptions& focus, bool& given);

/// How frames become fields.
class RecordingOptions {
 public:
  void declare(Arguments& arguments);
  /// Reads the background. What it puts in `options` lasts as long as this object.
  void settle(HoloInput& input, const Job& job, holography::ReconstructOptions& options);

  [[nodiscard]] bool is_given() const;
  /// How many fields the input gives: phase steps give one together.
  [[nodiscard]] std::int64_t count(const HoloInput& input) const { return stepped_ ? 1 : input.count(); }
  /// [n, y, x].
  [[nodiscard]] Array read(const HoloInput& input, std::int64_t first, std::int64_t count) const;
  /// `shifts` in degrees, if there are any.
  [[nodiscard]] Json json() const;

 private:
  static Array read_together(HoloInput& input, const std::vector<Path>& paths);

  holography::Geometry geometry_ = holography::Geometry::automatic;
  bool has_steps_ = false;
  std::vector<double> shifts_;  ///< In radians.
  bool estimates_shifts_ = false;
  holography::Sideband sideband_;
  std::vector<Path> background_paths_;
  Path dark_path_;
  bool phase_only_ = false;
  std::optional<Array> background_;
  std::optional<Array> dark_;
  std::optional<Array> stepped_;
};

Json json_of(holography::Geometry geometry, const std::optional<RowCol<double>>& carrier);
/// A further line, unless the input was a field.
std::string geometry_text(holography::Geometry geometry, const std::optional<RowCol<double>>& carrier);
/// `geometry`, `carrier` and `depth`, and the scan if there was one.
Json json_of(const holography::Setting& setting);
Json json_of(const holography::Focus& focus);
/// Lines for the geometry and the depth.
std::string setting_text(const holography::Setting& setting);

}  // namespace wavefold::cli
