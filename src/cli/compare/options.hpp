#pragma once

// The options that several of the comparison's commands share.

#include "cli/compare/maps.hpp"
#include "compare/names.hpp"

namespace wavefold::cli {

bool is_star(const Path& path);
/// Throws unless it ends in .star.
Path star_path_from(std::string_view text);
/// Throws unless it names a group.
std::string symmetry_from(std::string_view name);
/// "LOW,HIGH".
std::array<double, 2> range_from(std::string_view text);
/// One number for all axes, or "Z,Y,X".
std::array<int, 3> search_from(std::string_view text);

/// The wedge, the band and the weight volume.
class FilterOptions {
 public:
  void declare(Arguments& arguments, bool takes_weight = true,
               const std::string& heading = "What was measured (the beam along z, the tilt axis along y)");
  /// It lasts as long as this object.
  compare::Filter settle(Job& job, Maps& maps);

 private:
  std::optional<compare::TiltRange> tilt_range(Job& job) const;

  std::optional<std::array<double, 2>> tilt_range_;
  Path tilts_;
  bool flips_tilts_ = false;
  std::vector<double> band_;
  std::optional<double> low_pass_;
  std::optional<double> high_pass_;
  Path weight_path_;
  std::optional<Array> weight_;
};

/// `tilt_range` and `band`.
Json json_of(const compare::Filter& filter);

}  // namespace wavefold::cli
