#include "workflows/compare/filters.hpp"

#include <algorithm>

#include "io/number_table.hpp"

namespace wavefold::workflows {
namespace {

compare::TiltRange read_tilt_range(const Path& path) {
  const auto [least, most] =
      std::ranges::minmax(io::read_positions(path, {{{"tilt"}, {"angle"}, {"tilt_angle"}}}));
  if (least[0] < -90 || most[0] > 90 || least == most)
    io::fail(path, "its angles run from {} to {}, but a range within -90 to 90 is needed", least[0], most[0]);
  return {least[0], most[0]};
}

}  // namespace

void settle_filter(Job& job, Maps& maps, const FilterOptions& options, compare::Filter& filter) {
  maps.read_weights(options.weight, filter.weight);
  std::optional<compare::TiltRange>& range = filter.tilt_range;
  if (!options.tilts.empty()) {
    require_usage(!range, "`tilts` takes the place of `tilt_range`");
    job.protect(options.tilts);
    range = read_tilt_range(options.tilts);
  }
  require_usage(range || !options.flip_tilts, "`flip_tilts` needs `tilt_range` or `tilts`");
  if (range && options.flip_tilts) range = compare::TiltRange{-range->high, -range->low};
  if (!options.low_pass && !options.high_pass) return;
  require_usage(!filter.band, "`band` takes the place of `low_pass` and `high_pass`");
  compare::Band& band = filter.band.emplace();
  if (options.low_pass) band.high = maps.pixel_size_for("`low_pass`") / *options.low_pass;
  if (options.high_pass) band.low = maps.pixel_size_for("`high_pass`") / *options.high_pass;
}

}  // namespace wavefold::workflows
