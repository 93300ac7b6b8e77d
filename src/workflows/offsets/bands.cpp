#include "workflows/offsets/bands.hpp"

#include "io/band_file.hpp"

namespace wavefold::workflows {
namespace {

using offsets::Match;

/// A cell that the outlier test has filled has no error.
std::vector<BandGroup> velocity_groups(const OffsetResult& result, const Velocities& velocities) {
  std::vector<BandGroup> groups{{"_velocity", {}}, {"_velocity_error", {}}};
  for (int index = 0; index < 2; ++index) {
    const std::string name = velocities.is_on_a_map()
                                 ? std::array{"velocity_x", "velocity_y"}.at(index)
                                 : std::array{"velocity_row", "velocity_column"}.at(index);
    groups[0].bands.push_back({name, "m/day", [&, index](std::int64_t cell) {
                                 return velocities.component(cell, index, result.best(cell));
                               }});
    groups[1].bands.push_back(
        {name + "_error", "m/day", [&, index](std::int64_t cell) {
           const bool is_own =
               result.is_matched(cell) &&
               (!result.filtered || result.filtered->verdicts[cell] == offsets::Verdict::kept);
           return is_own ? velocities.error(cell, index, result.field.matches[cell].estimate.covariance)
                         : NAN;
         }});
  }
  groups[0].bands.push_back(
      {"speed", "m/day", [&](std::int64_t cell) { return velocities.speed(cell, result.best(cell)); }});
  return groups;
}

std::vector<BandGroup> filtered_groups(const OffsetResult& result, const offsets::Filtered& filtered,
                                       bool with_gross) {
  const auto kept = [&result, with_gross](std::int64_t cell) {
    return result.best(cell) - (with_gross ? Pair{} : result.field.matches[cell].gross).as<float>();
  };
  const auto verdict = [&filtered](std::int64_t cell) { return static_cast<int>(filtered.verdicts[cell]); };
  return {
      {"_filtered",
       {{"filtered_row", "pixel", [kept](std::int64_t cell) { return kept(cell).row; }},
        {"filtered_column", "pixel", [kept](std::int64_t cell) { return kept(cell).col; }}}},
      {"_outliers", {{"outlier", "0 no, 1 rejected, 2 filled", verdict, {"kept", "rejected", "filled"}}}}};
}

}  // namespace

std::vector<BandGroup> groups_of(const OffsetResult& result, bool with_gross, bool flips_cross_term) {
  const auto band = [&result](const std::string& name, const char* unit, auto get) {
    return io::Band{name, unit,
                    [&result, get](std::int64_t cell) -> double { return get(result.field.matches[cell]); }};
  };
  const auto pair = [&](const std::string& name, auto get) {
    return std::vector{band(name + "_row", "pixel", [get](const Match& m) { return get(m).row; }),
                       band(name + "_column", "pixel", [get](const Match& m) { return get(m).col; })};
  };
  std::vector<BandGroup> groups{
      {"",
       pair("offset", [with_gross](const Match& m) { return with_gross ? m.total() : m.estimate.offset; })},
      {"_gross", pair("gross", [](const Match& m) { return m.gross; })},
      {"_snr", {band("snr", "", [](const Match& m) { return m.estimate.snr; })}},
      {"_cov",
       {band("variance_row", "pixel^2", [](const Match& m) { return m.estimate.covariance.rows; }),
        band("variance_column", "pixel^2", [](const Match& m) { return m.estimate.covariance.columns; }),
        band(flips_cross_term ? "minus_covariance" : "covariance", "pixel^2",
             [flips_cross_term](const Match& m) {
               return flips_cross_term ? 0 - m.estimate.covariance.cross : m.estimate.covariance.cross;
             })}},
      {"_peak", {band("peak", "", [](const Match& m) { return m.estimate.peak; })}}};
  const auto append = [&](const std::vector<BandGroup>& more) {
    groups.insert(groups.end(), more.begin(), more.end());
  };
  if (!result.is_regular())
    groups.push_back({"_center", pair("center", [](const Match& m) { return m.center(); })});
  if (result.options.max_window > 0)
    groups.push_back({"_window", pair("window", [](const Match& m) { return m.window; })});
  if (result.filtered) append(filtered_groups(result, *result.filtered, with_gross));
  if (result.velocities) append(velocity_groups(result, *result.velocities));

  io::Band reason = band("reason", "", [](const Match& m) { return static_cast<int>(m.estimate.status); });
  reason.flags.assign(offsets::kStatusNames.begin(), offsets::kStatusNames.end());
  append({{"_raw",
           pair("raw", [with_gross](const Match& m) { return with_gross ? m.raw_total() : m.estimate.raw; })},
          {"_quality",
           {reason, band("false_match", "", [](const Match& m) { return m.estimate.false_match; })}}});
  return groups;
}

std::vector<OffsetBand> offset_bands(const offsets::Field& field,
                                     const std::optional<io::Georeference>& place,
                                     const VelocityOptions& options) {
  OffsetResult result;
  result.field = field;
  result.velocities = Velocities::of(options, place, field, "the reference");
  const auto differs = [&](const Match& match) { return match.window != field.matches.front().window; };
  result.options.max_window = std::ranges::any_of(field.matches, differs) ? 1 : 0;
  std::vector<OffsetBand> bands;
  for (const BandGroup& group : groups_of(result, true, false)) {
    for (const io::Band& band : group.bands)
      bands.push_back({band.name, io::cf_unit(band.unit), band.flags, io::values_of(band, field.shape)});
  }
  return bands;
}

}  // namespace wavefold::workflows
