#include "workflows/offsets/report.hpp"

#include "core/statistics.hpp"
#include "offsets/pair_text.hpp"

namespace wavefold::workflows {
namespace {

/// A line for each thing that the defaults have changed, or that the stable ground has.
std::string decisions_text(const offsets::Settings& settings, const ImagePair& images) {
  std::string text;
  if (images.is_reprojected) text += "\nthe secondary is resampled onto the reference's map";
  for (int side = 0; side < 2; ++side) {
    std::string values;
    for (const double value : settings.nodata.at(side))
      values += formatted("{}{:g}", values.empty() ? "" : ", ", value);
    if (!values.empty())
      text += formatted("\nleft out of the {} as no data: {}", side == 0 ? "reference" : "secondary", values);
  }
  if (settings.prefilter != offsets::Prefilter::none)
    text += formatted("\nprefilter {} over {} px", offsets::kPrefilters.name(settings.prefilter),
                      settings.prefilter_width);
  if (settings.deramp == offsets::Deramp::tops) text += "\na carrier that drifts from row to row is removed";
  if (const auto& stable = settings.stable) {
    text += formatted(
        "\n{} windows on stable ground: their shift of {:.3f} down, {:.3f} across is taken out, and they "
        "scatter by {:.3f}, {:.3f} px",
        stable->count, stable->shift.row, stable->shift.col, stable->scatter.row, stable->scatter.col);
    if (stable->stripe_angle)
      text += formatted("\nstripes at {} degrees are taken out", *stable->stripe_angle);
  }
  return text;
}

}  // namespace

Report offsets_report(Job& job, const OffsetResult& result, const ImagePair& images,
                      const std::vector<std::string>& files) {
  const offsets::Field& field = result.field;
  std::vector<float> down;
  std::vector<float> across;
  std::vector<float> errors;
  for (const offsets::Match& match : field.matches) {
    if (match.estimate.status != offsets::Status::matched) continue;
    down.push_back(match.total().row);
    across.push_back(match.total().col);
    errors.push_back(std::sqrt((match.estimate.covariance.rows + match.estimate.covariance.columns) / 2));
  }
  Json reasons;
  std::string counts = formatted("{} matched", down.size());
  for (std::size_t status = 0; const std::int64_t count : field.counts()) {
    const std::string name(offsets::kStatusNames.at(status));
    reasons[name] = count;
    if (status++ > 0 && count > 0) counts += formatted(", {} {}", count, name);
  }
  const std::int64_t at_border = field.count(offsets::Status::at_border);
  std::optional<std::int64_t> outliers;
  if (result.filtered)
    outliers =
        std::ssize(field.matches) - std::ranges::count(result.filtered->verdicts, offsets::Verdict::kept);
  if (outliers) counts += formatted(", {} outliers", *outliers);
  const Pair center = field.matches.front().center();
  const std::array medians{median(down), median(across)};
  const auto median_error = median(errors);
  const std::string device = field.workers.front().name();
  Json values{{"files", files},
              {"shape", json_of(field.shape)},
              {"first_corner", json_of(center - result.options.window / 2)},
              {"first_center", json_of(center)},
              {"skip", json_of(field.skip)},
              {"matched", down.size()},
              {"at_border", at_border},
              {"invalid", std::ssize(field.matches) - std::ssize(down) - at_border},
              {"reasons", reasons},
              {"outliers", json_of(outliers)},
              {"median_offset", medians},
              {"median_error", median_error},
              {"origin_shift", json_of(field.origin_shift)},
              {"reprojected", images.is_reprojected},
              {"time_span_days", result.velocities ? Json(result.velocities->days()) : Json()},
              {"device", device},
              {"workers", json_of(field.workers)},
              {"seconds", job.seconds()}};
  for (const auto& [name, value] : field.settings.entries()) values[name] = json_of(value);
  std::string written = files.empty() ? job.output_text() : files.front();
  if (files.size() > 1) written += formatted(" and {} more", files.size() - 1);
  std::string summary = formatted("{}: {} windows in {} on {}\n{}", written, offsets::pair_text(field.shape),
                                  duration_text(job.seconds()), device, counts);
  if (!down.empty())
    summary += formatted("\nmedian offset {:.3f} down, {:.3f} across; median standard error {:.3f} px",
                         medians[0], medians[1], median_error);
  return job.finish(values, summary + decisions_text(field.settings, images));
}

}  // namespace wavefold::workflows
