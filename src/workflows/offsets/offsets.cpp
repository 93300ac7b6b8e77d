#include <algorithm>
#include <cmath>

#include "offsets/pair_text.hpp"
#include "workflows/offsets/images.hpp"
#include "workflows/offsets/plot.hpp"
#include "workflows/offsets/products.hpp"
#include "workflows/offsets/windows.hpp"

namespace wavefold::workflows {
namespace {

/// The grid's shape. A job whose files could hold no valid window is refused.
Pair checked_grid(const Shape& reference, const offsets::Options& options) {
  const offsets::Field layout = offsets::lay_out(reference, options);
  offsets::warn_of_no_window_inside(layout, reference,
                                    [](const std::string& message) { throw ArgumentError(message); });
  return layout.shape;
}

double median_of(std::vector<float> values) {
  if (values.empty()) return NAN;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

std::optional<VelocityScale> velocity_scale(const OffsetsOptions& options, const ImagePair& images) {
  const std::vector<double>& pixel = options.pixel_size;
  require_usage(options.time_span || pixel.empty(), "`pixel_size` needs `time_span`");
  if (!options.time_span) return {};
  const double days = *options.time_span;
  if (!pixel.empty())
    return VelocityScale{{{{pixel.front() / days, 0}, {0, pixel.back() / days}}}, days, false};
  const io::Georeference place = images.georeference().value_or(io::Georeference{});
  require_usage(place.meters_per_unit != 0, "{} is not on a projected map, so `time_span` needs `pixel_size`",
                images.name(0));
  const double scale = place.meters_per_unit / days;
  const auto& t = place.transform;
  return VelocityScale{{{{t[2] * scale, t[1] * scale}, {t[5] * scale, t[4] * scale}}}, days, true};
}

/// Empty if the results stay in memory.
Path output_name(const OffsetsOptions& options) {
  const IsceOptions& isce = options.isce;
  require_usage(options.output.empty() || isce.outprefix.empty(), "`outprefix` takes the place of `output`");
  require_usage(isce.full_geom.empty() == isce.out_geom.empty(),
                "`full_geom` and `out_geom` need each other");
  if (options.output.empty() && isce.outprefix.empty()) return {};
  Path name = options.output.string() + isce.outprefix.string() + isce.outsuffix;
  require_usage(name.has_filename(), "the output needs a name, as in {}", name / "offsets");
  const std::set<std::string> others{".h5", ".nc", ".vrt", ".csv", ".png", ".bil"};
  require_usage(!others.contains(io::extension_of(name)) ||
                    io::BandFile::format_of(name) == io::BandFile::Format::added,
                "offsets cannot be written as {}; use .tif, .npy or no extension", name.extension());
  return name;
}

Report report_of(Job& job, const OffsetResult& result, const ImagePair& images,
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
  const std::int64_t at_border = field.count(offsets::Status::at_border);
  const std::int64_t invalid = field.count(offsets::Status::invalid);
  std::optional<std::int64_t> outliers;
  if (result.filtered)
    outliers =
        std::ssize(field.matches) - std::ranges::count(result.filtered->verdicts, offsets::Verdict::kept);
  const Pair center = field.matches.front().center();
  const std::array median{median_of(down), median_of(across)};
  const std::string device = field.workers.front().name();
  const Json values{{"files", files},
                    {"shape", json_of(field.shape)},
                    {"first_corner", json_of(center - result.options.window / 2)},
                    {"first_center", json_of(center)},
                    {"skip", result.is_regular() ? json_of(result.options.grid.skip) : Json()},
                    {"matched", down.size()},
                    {"at_border", at_border},
                    {"invalid", invalid},
                    {"outliers", json_of(outliers)},
                    {"median_offset", median},
                    {"median_error", median_of(errors)},
                    {"origin_shift", json_of(images.origin_shift())},
                    {"time_span_days", result.velocity ? Json(result.velocity->days) : Json()},
                    {"device", device},
                    {"workers", json_of(field.workers)},
                    {"seconds", job.seconds()}};
  std::string written = files.empty() ? job.output_text() : files.front();
  if (files.size() > 1) written += formatted(" and {} more", files.size() - 1);
  return job.finish(
      values,
      formatted("{}: {} windows in {} on {}\n{} matched, {} at the search border, {} invalid{}\n"
                "median offset {:.3f} down, {:.3f} across; median standard error {:.3f} px",
                written, offsets::pair_text(field.shape), duration_text(job.seconds()), device, down.size(),
                at_border, invalid, outliers ? formatted(", {} outliers", *outliers) : "", median[0],
                median[1], median_of(errors)));
}

}  // namespace

Report offsets(const Input& reference, const Input& secondary, const OffsetsOptions& options,
               const Execution& execution, const StageCallback& progress) {
  OffsetsOptions own = options;
  Job job(own, execution, progress);
  const Path name = output_name(options);
  const ImagePair images(job, reference, secondary, options.images);
  const Shape& shape = images.reference().shape;
  OffsetResult result{.options = placed_windows(job, options, shape),
                      .velocity = velocity_scale(options, images),
                      .georeference = images.georeference()};
  const Pair grid = checked_grid(shape, result.options);
  if (options.reject_outliers || options.outliers.fill) {
    require_usage(result.is_regular() || std::min(grid.row, grid.col) > 1,
                  "the outlier test needs neighbours, so `count` must arrange `centers` in a grid");
    result.filtered.emplace();
  }
  const IsceOptions& isce = options.isce;
  if (isce.outprefix.has_parent_path()) io::make_folder(isce.outprefix.parent_path());
  OffsetFiles files(job, name, result, isce.merge_gross_offset);
  if (!isce.full_geom.empty()) files.add_geometry(job, isce.full_geom, isce.out_geom, shape);
  job.start_plot();

  result.field = images.match(job, result.options);
  if (result.filtered) result.filtered = offsets::reject_outliers(result.field, options.outliers);
  files.write();
  if (name.empty()) keep_bands(job, result);
  if (job.plots()) {
    const std::string title = formatted("{} to {}", images.name(0).filename(), images.name(1).filename());
    job.plot(offsets_figure(title, result, images.reference(), images.nodata(0)));
  }
  return report_of(job, result, images, files.paths());
}

}  // namespace wavefold::workflows
