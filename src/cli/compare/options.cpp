#include "cli/compare/options.hpp"

#include <algorithm>

#include "io/number_table.hpp"

namespace wavefold::cli {

bool is_star(const Path& path) { return lowercase(path.extension().string()) == ".star"; }

Path star_path_from(std::string_view text) { return path_ending_in(".star", text); }

std::string symmetry_from(std::string_view name) {
  compare::symmetry_group(name);
  return std::string(name);
}

std::array<double, 2> range_from(std::string_view text) {
  const std::vector<double> ends = list_of(number_from)(text);
  require(ends.size() == 2 && ends[0] < ends[1], "LOW,HIGH is needed, not \"", text, "\"");
  return {ends[0], ends[1]};
}

std::array<int, 3> search_from(std::string_view text) {
  const std::vector<int> reach = list_of(index_from)(text);
  require(reach.size() == 1 || reach.size() == 3, "one number or Z,Y,X is needed, not \"", text, "\"");
  return {reach.front(), reach[reach.size() / 2], reach.back()};
}

void FilterOptions::declare(Arguments& arguments, bool takes_weight, const std::string& heading) {
  arguments.heading(heading);
  arguments.option("--tilt-range", "LOW,HIGH", "In degrees, as in -60,60", tilt_range_, range_from);
  arguments.option("--tilts", "FILE", "In its place: the angles, one on each line", tilts_, path_from);
  arguments.flag("--flip-tilts", "Negates the angles, on whose sign programs disagree", flips_tilts_);
  arguments.option("--low-pass", "LENGTH", "The finest detail that counts, as in 30A", low_pass_,
                   angstroms_from);
  arguments.option("--high-pass", "LENGTH", "The coarsest", high_pass_, angstroms_from);
  arguments.option(
      "--band", "LOW,HIGH", "In their place: in cycles per voxel, and optionally the two edges' widths",
      band_, [](std::string_view text) {
        const auto parts = list_of(non_negative_from)(text);
        require(parts.size() == 2 || parts.size() == 4, "2 or 4 numbers are needed, not \"", text, "\"");
        return parts;
      });
  if (takes_weight)
    arguments.option("--weight", "FILE", "Weights in Fourier space, with the zero frequency at index 0",
                     weight_path_, path_from);
}

std::optional<compare::TiltRange> FilterOptions::tilt_range(Job& job) const {
  if (tilt_range_ && !tilts_.empty()) throw UsageError("--tilts takes the place of --tilt-range");
  auto ends = tilt_range_;
  if (!tilts_.empty()) {
    job.protect(tilts_);
    const auto [least, most] =
        std::ranges::minmax(io::read_positions(tilts_, {{{"tilt"}, {"angle"}, {"tilt_angle"}}}));
    if (least[0] < -90 || most[0] > 90 || least == most)
      io::fail(tilts_, "its angles run from ", least[0], " to ", most[0],
               ", but a range within -90 to 90 is needed");
    ends = {least[0], most[0]};
  }
  if (!ends && flips_tilts_) throw UsageError("--flip-tilts needs --tilt-range or --tilts");
  if (!ends) return std::nullopt;
  const auto [low, high] = *ends;
  return flips_tilts_ ? compare::TiltRange{-high, -low} : compare::TiltRange{low, high};
}

compare::Filter FilterOptions::settle(Job& job, Maps& maps) {
  weight_ = maps.read_weights(weight_path_);
  compare::Filter filter{.tilt_range = tilt_range(job), .weight = weight_};
  if (!band_.empty() && (low_pass_ || high_pass_))
    throw UsageError("--band takes the place of --low-pass and --high-pass");
  if (band_.empty() && !low_pass_ && !high_pass_) return filter;
  compare::Band& band = filter.band.emplace();
  if (band_.size() == 2) band = {band_[0], band_[1]};
  if (band_.size() == 4) band = {band_[0], band_[1], band_[2], band_[3]};
  if (low_pass_) band.high = maps.pixel_size_for("--low-pass") / *low_pass_;
  if (high_pass_) band.low = maps.pixel_size_for("--high-pass") / *high_pass_;
  return filter;
}

Json json_of(const compare::Filter& filter) {
  const auto ends = [](const auto& range) { return range ? Json{range->low, range->high} : Json(); };
  return {{"tilt_range", ends(filter.tilt_range)}, {"band", ends(filter.band)}};
}

}  // namespace wavefold::cli
