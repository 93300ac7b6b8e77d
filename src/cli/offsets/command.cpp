#include <algorithm>
#include <cmath>
#include <iomanip>

#include "cli/commands.hpp"
#include "cli/offsets/images.hpp"
#include "cli/offsets/plot.hpp"
#include "cli/offsets/products.hpp"
#include "cli/offsets/settings.hpp"
#include "io/literals.hpp"
#include "offsets/names.hpp"

namespace wavefold::cli {
namespace {

/// "16d" or "36h", in days.
double days_from(std::string_view text) {
  const auto split = text.find_last_of("0123456789.") + 1;
  const double days = io::number_in(text.substr(0, split)).value_or(0) *
                      io::seconds_per(text.substr(split)).value_or(0) / 86400;
  require(days != 0, "a time other than 0 with its unit (s, min, h, d or yr) is needed, as in 16d, not \"",
          text, "\"");
  return days;
}

double median_of(std::vector<float> values) {
  if (values.empty()) return NAN;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

/// Throws if no window lies in the reference.
Pair checked_grid(const Shape& reference, const offsets::Options& options) {
  const offsets::Field field = offsets::lay_out(reference, options);
  const auto is_inside = [&](const offsets::Match& match) {
    const Pair end = match.corner + match.window;
    return min(match.corner, {}) == Pair{} && end.row <= reference[0] && end.col <= reference[1];
  };
  const Pair first = field.matches.front().corner;
  require(std::ranges::any_of(field.matches, is_inside), "no window lies in the reference of ",
          shape_text(reference), " pixels: the first, of ", offsets::pair_text(options.window),
          ", has its corner at row ", first.row, ", column ", first.col);
  return field.shape;
}

class Offsets final : public Command {
 public:
  explicit Offsets(Arguments& arguments) {
    images_.declare_files(arguments);
    arguments.option("--output,-o", "NAME",
                     "NAME.tif for a GeoTIFF, NAME.npy, or the base of ISCE's .bip files", job_.output,
                     path_from);
    settings_.declare(arguments);
    images_.declare(arguments);
    arguments.heading("Further results (the raw offsets are always kept)");
    arguments.flag("--reject-outliers", "Applies the normalised-median test", rejects_);
    arguments.flag("--fill", "Does that, and replaces outliers by their neighbours' median", outliers_.fill);
    arguments.option("--outlier-threshold", "NUMBER", "By default 2", outliers_.threshold, positive_from);
    arguments.option("--outlier-noise", "PIXELS", "By default 0.1", outliers_.noise, positive_from);
    arguments.option("--outlier-radius", "CELLS", "By default 1", outliers_.radius, count_from);
    arguments.option("--time-span", "TIME", "From REF to SEC, as in 16d; gives velocities in m/day", days_,
                     days_from);
    arguments.option("--pixel-size", "R,C", "For those, without a map: as in 14m,2.3m", pixel_size_,
                     list_of(positive_length_from));
    job_.declare_execution(arguments, Job::Parts::strips);
    job_.declare_reporting(arguments, "the offsets over the image, with their quality");
    arguments.heading(
        "As in ISCE's cuDenseOffsets.py, whose defaults are --estimator ampcor --deramp magnitude");
    images_.declare_isce(arguments);
    arguments.option("--outprefix,--op", "TEXT", "--output, whose folder is made", prefix_, path_from);
    arguments.option("--outsuffix,--os", "TEXT", "Added to that", suffix_, std::identity{});
    arguments.option("--merge-gross-offset,--mg", "0|1", "Whether the .bip offsets include the gross offset",
                     merges_gross_, switch_from);
    arguments.option("--full-geom", "DIR", "Has lat.rdr.full and the like, to sample at the windows",
                     full_geometry_, path_from);
    arguments.option("--out-geom", "DIR", "Gets those samples", sampled_geometry_, path_from);
    arguments.flag("--redo", "--overwrite", job_.overwrite);
    settings_.declare_isce(arguments);
  }

  void run() override {
    if (job_.output.empty() == prefix_.empty()) throw UsageError("one of --output and --outprefix is needed");
    if (full_geometry_.empty() != sampled_geometry_.empty())
      throw UsageError("--full-geom and --out-geom need each other");
    images_.open(job_);
    const Shape& shape = images_.reference().shape;
    OffsetResult result{.options = settings_.settle(job_, shape),
                        .velocity = velocity_scale(),
                        .georeference = images_.georeference()};
    const Pair grid = checked_grid(shape, result.options);
    if (rejects_ || outliers_.fill) {
      if (!result.is_regular() && std::min(grid.row, grid.col) == 1)
        throw UsageError("the outlier test needs neighbours, so --count must arrange --centers in a grid");
      result.filtered.emplace();
    }
    const Path name = job_.output.string() + prefix_.string() + suffix_;
    if (!name.has_filename())
      throw UsageError(concat("the output needs a name, as in ", (name / "offsets").string()));
    if (std::set<std::string>{".h5", ".nc", ".vrt", ".csv", ".png", ".bil"}.contains(
            lowercase(name.extension())))
      throw UsageError(concat("offsets cannot be written as ", name.extension().string(),
                              "; use .tif, .npy or no extension"));
    if (prefix_.has_parent_path()) io::make_folder(prefix_.parent_path());
    OffsetFiles files(job_, name, result, merges_gross_);
    if (!full_geometry_.empty()) files.add_geometry(job_, full_geometry_, sampled_geometry_, shape);
    job_.start_plot();

    result.field = images_.match(job_, result.options);
    if (result.filtered) result.filtered = offsets::reject_outliers(result.field, outliers_);
    files.write();
    if (job_.plots()) {
      const std::string title =
          concat(images_.path(0).filename().string(), " to ", images_.path(1).filename().string());
      job_.plot(offsets_figure(title, result, images_.reference(), images_.nodata(0)));
    }
    report(result, files.paths());
  }

 private:
  [[nodiscard]] std::optional<VelocityScale> velocity_scale() const {
    if (pixel_size_.size() > 2 || (!days_ && !pixel_size_.empty()))
      throw UsageError("--pixel-size takes one or two lengths, and needs --time-span");
    if (!days_) return {};
    if (!pixel_size_.empty()) {
      const double scale = 1e-6 / *days_;  // lengths come in micrometres
      return VelocityScale{
          {{{pixel_size_.front() * scale, 0}, {0, pixel_size_.back() * scale}}}, *days_, false};
    }
    const io::Georeference place = images_.georeference().value_or(io::Georeference{});
    if (place.meters_per_unit == 0)
      throw UsageError(
          concat(images_.path(0).string(), " is not on a projected map, so --time-span needs --pixel-size"));
    const double scale = place.meters_per_unit / *days_;
    const auto& t = place.transform;
    return VelocityScale{{{{t[2] * scale, t[1] * scale}, {t[5] * scale, t[4] * scale}}}, *days_, true};
  }

  void report(const OffsetResult& result, const std::vector<std::string>& files) {
    const offsets::Field& field = result.field;
    std::vector<float> down;
    std::vector<float> across;
    std::vector<float> errors;
    std::int64_t at_border = 0;
    for (const offsets::Match& match : field.matches) {
      at_border += match.estimate.status == offsets::Status::at_border ? 1 : 0;
      if (match.estimate.status != offsets::Status::matched) continue;
      down.push_back(match.total().row);
      across.push_back(match.total().col);
      errors.push_back(std::sqrt((match.estimate.covariance.rows + match.estimate.covariance.columns) / 2));
    }
    const std::int64_t matched = std::ssize(down);
    const std::int64_t invalid = std::ssize(field.matches) - matched - at_border;
    const auto outliers = result.filtered
                              ? std::ssize(field.matches) -
                                    std::ranges::count(result.filtered->verdicts, offsets::Verdict::kept)
                              : 0;
    if (matched == 0) job_.warn("no window has a reliable match");
    if (at_border > matched / 4)
      job_.warn(
          "many peaks lie on the border of the search range; try a larger --search, or --coarse-search");

    const Pair center = field.matches.front().center();
    const std::array median{median_of(down), median_of(across)};
    Json workers = Json::array();
    for (const Device device : field.workers) workers.push_back(device.name());
    Json all{{"files", files},
             {"shape", json_of(field.shape)},
             {"first_corner", json_of(center - result.options.window / 2)},
             {"first_center", json_of(center)},
             {"matched", matched},
             {"at_border", at_border},
             {"invalid", invalid},
             {"outliers", result.filtered ? Json(outliers) : Json()},
             {"median_offset", median},
             {"median_error", median_of(errors)},
             {"origin_shift", {images_.origin_shift().row, images_.origin_shift().col}},
             {"time_span_days", json_of(days_)},
             {"device", workers.front()},
             {"workers", workers},
             {"seconds", job_.seconds()}};
    all.update(json_of(result.options));
    job_.finish(all, concat(files.front(), files.size() > 1 ? concat(" and ", files.size() - 1, " more") : "",
                            ": ", offsets::pair_text(field.shape), " windows in ",
                            duration_text(job_.seconds()), " on ", field.workers.front().name(), "\n",
                            matched, " matched, ", at_border, " at the search border, ", invalid, " invalid",
                            result.filtered ? concat(", ", outliers, " outliers") : "", std::fixed,
                            std::setprecision(3), "\nmedian offset ", median[0], " down, ", median[1],
                            " across; median standard error ", median_of(errors), " px"));
  }

  Job job_;
  ImagePair images_;
  MatchSettings settings_;
  bool rejects_ = false;
  offsets::OutlierOptions outliers_;
  std::optional<double> days_;
  std::vector<double> pixel_size_;
  Path prefix_;
  std::string suffix_;
  bool merges_gross_ = false;
  Path full_geometry_;
  Path sampled_geometry_;
};

}  // namespace

CommandEntry offsets_command() {
  return {"offsets", "Measure where each window of one image has moved in another, with error bars",
          "wavefold offsets wavefold-demo/reference.npy wavefold-demo/secondary.npy --skip 32 -o offsets "
          "--plot offsets.svg",
          make_command<Offsets>};
}

}  // namespace wavefold::cli
