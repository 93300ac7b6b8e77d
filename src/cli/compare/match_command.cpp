#include <algorithm>
#include <cmath>
#include <iomanip>

#include "cli/commands.hpp"
#include "cli/compare/pose_table.hpp"
#include "io/axes.hpp"
#include "io/raw.hpp"

namespace wavefold::cli {
namespace {

/// A map of the tomogram's size. It waits in a temporary file to be searched for peaks, and may be an output
/// too.
class SpilledMap {
 public:
  SpilledMap(const Path& name, io::ImageInfo info, MapOutput output)
      : info_(std::move(info)), output_(std::move(output)) {
    info_.dtype = DType::float32;
    layout_.strides = io::contiguous_strides(info_.shape);
    auto file = std::make_unique<io::TemporaryFile>(name);
    file->resize(element_count(info_.shape) * size_of(info_.dtype));
    file_ = file.get();
    map_ = {name, io::open_raw(std::move(file), info_, layout_)};
  }

  void write(const Shape& origin, const ArrayView& part) {
    io::write_raw(*file_, info_, layout_, {}, io::checked_box(info_, {}, {origin, part.shape}),
                  static_cast<const std::byte*>(part.data));
    output_.write(part, origin);
  }
  void commit() { output_.commit(); }
  [[nodiscard]] Source source() const { return map_.source(); }
  [[nodiscard]] float at(const compare::Peak& peak) const {
    const Shape origin(peak.position.rend() - std::ssize(info_.shape), peak.position.rend());
    return *map_.reader->read({}, {origin, Shape(origin.size(), 1)}, 1).data();
  }

 private:
  io::ImageInfo info_;
  MapOutput output_;
  io::RawLayout layout_;
  const io::File* file_;  ///< The reader owns it.
  MapFile map_;
};

class Match final : public Command {
 public:
  explicit Match(Arguments& arguments) {
    arguments.option("TOMOGRAM", "", "Of any size", tomogram_, path_from, Arguments::Count::required);
    arguments.option("--template", "FILE",
                     "With the same pixel size, and the particle's centre at its voxel n / 2", template_,
                     path_from, Arguments::Count::required);
    arguments.option("--output,-o", "FILE.star", "The picks", job_.output, star_path_from,
                     Arguments::Count::required);
    declare_search(arguments);
    filter_.declare(arguments);
    declare_results(arguments);
    maps_.declare(arguments);
    job_.declare_execution(arguments);
    job_.declare_reporting(arguments, "the scores with the picks");
  }

  void run() override {
    require_usage(relion_ != 5 || convention_ == compare::Convention::relion,
                  "--relion 5 needs RELION's angles, not another --convention");
    const MapFile tomogram = maps_.open(tomogram_);
    const MapFile particle = maps_.open(template_);
    maps_.require_cubic();
    if (relion_ == 5) static_cast<void>(maps_.pixel_size_for("RELION 5"));
    const std::optional<Array> mask = maps_.read_mask(mask_path_, particle);
    options_.mask = mask;
    options_.filter = filter_.settle(job_, maps_);
    choose_rotations();
    const std::optional<Source> region = open_region(tomogram);

    TextOutput picks(job_, job_.output);
    TextOutput rotations(job_, rotations_output_);
    io::ImageInfo info = maps_.info_for(tomogram.shape(), &tomogram);
    SpilledMap score(tomogram_, info, maps_.start(score_output_, info));
    info.dtype = DType::float32;
    SpilledMap index(tomogram_, info, maps_.start(index_output_, info));
    job_.start_plot();

    Panel panel{tomogram_.filename().string(), Projection(tomogram.shape()), info.voxel_size};
    std::mutex drawing;
    const Sink to_score = [&](const Shape& origin, const ArrayView& part) {
      score.write(origin, part);
      const std::scoped_lock lock(drawing);
      if (job_.plots()) panel.projection.add(part, origin);
    };
    const Sink to_index = [&](const Shape& origin, const ArrayView& part) { index.write(origin, part); };
    const compare::Search search = [&] {
      Progress progress = job_.progress("matching");
      return compare::match_template(tomogram.source(), maps_.read(particle), to_score, to_index, options_,
                                     region, job_.execution, progress.callback());
    }();
    const compare::PeakOptions picking{radius_.value_or(search.radius),
                                       cutoff_.value_or(search.cutoff(false_positives_)), limit_};
    const std::vector<compare::Peak> peaks = compare::find_peaks(score.source(), picking);

    picks.write(table_of(peaks, search, picking.cutoff, index, tomogram).star());
    if (!rotations_output_.empty()) rotations.write(rotations_text(search.rotations));
    score.commit();
    index.commit();
    rotations.commit();
    picks.commit();
    for (const compare::Peak& peak : peaks) panel.marks.push_back({peak.position, picking.radius});
    job_.plot(Figure{.title = counted(std::ssize(peaks), "pick"),
                     .rows = {{panel}},
                     .caption = "Maximum projections of the score"});
    finish(search, picking, peaks, tomogram.shape());
  }

 private:
  void declare_search(Arguments& arguments) {
    arguments.heading("The search");
    arguments.option("--mask", "FILE", "Weights the template; by default a soft sphere that fills its box",
                     mask_path_, path_from);
    arguments.option("--rotate-mask", "yes|no", "By default unless it is spherical", options_.rotate_mask,
                     answer_from);
    arguments.option("--tomogram-mask", "FILE", "Only where it is above 0.5 is searched", region_, path_from);
    arguments.option(
        "--step", "DEGREES",
        "Between rotations, or 0 for none; by default --low-pass (or 2 voxels) over the mask's diameter",
        options_.step, non_negative_from);
    arguments.option("--rotations", "FILE", "In its place: a STAR file, or three angles on each line",
                     rotations_, path_from);
    arguments.choice("--convention", ", for those lines and the angles that are written; by default relion",
                     convention_, compare::kConventions);
    arguments.option("--symmetry", "GROUP", "The template's, as in C3, D7, T, O or I", options_.symmetry,
                     symmetry_from);
    arguments.flag("--whiten", "Divides both spectra by the root of the tomogram's radial power",
                   options_.whiten);
    arguments.flag("--invert", "Inverts the template's contrast", options_.invert);
    arguments.flag("--mirror", "Mirrors the template, to test the tomogram's handedness", options_.mirror);
  }

  void declare_results(Arguments& arguments) {
    arguments.heading("The results");
    arguments.option("--false-positives", "NUMBER",
                     "That noise is expected to give, which sets the cut-off; by default 1", false_positives_,
                     positive_from);
    arguments.option("--cutoff", "SCORE", "In its place", cutoff_, number_from);
    arguments.option("--radius", "VOXELS",
                     "Picks are more than this apart, and this far from the faces; by default the mask's",
                     radius_, non_negative_from);
    arguments.option("--limit", "N", "The most picks", limit_, count_from);
    arguments.choice("--relion", ", for the picks' columns; by default 4", relion_, kVersions);
    arguments.option("--save-score", "FILE", "Writes each voxel's best score", score_output_, path_from);
    arguments.option("--save-index", "FILE", "Writes the number of its rotation, from 0", index_output_,
                     path_from);
    arguments.option("--save-rotations", "FILE",
                     "Writes the rotations in that order, three angles on each line", rotations_output_,
                     path_from);
  }

  void choose_rotations() {
    if (options_.step && !rotations_.empty()) throw UsageError("--rotations takes the place of --step");
    if (!rotations_.empty()) {
      job_.protect(rotations_);
      options_.rotations = read_rotations(rotations_, convention_);
    } else if (options_.step == 0) {
      options_.step.reset();
      options_.rotations = {compare::kIdentity};
    }
  }

  std::optional<Source> open_region(const MapFile& tomogram) {
    if (region_.empty()) return std::nullopt;
    const MapFile file = maps_.open_weights(region_);
    require_same_shape(tomogram, file);
    return file.source();
  }

  [[nodiscard]] std::string rotations_text(const std::vector<compare::Matrix>& rotations) const {
    std::string text;
    for (const compare::Matrix& rotation : rotations) {
      const auto [first, middle, last] = compare::stored_as({.rotation = rotation}, convention_).angles;
      text += concat(std::fixed, first, " ", middle, " ", last, "\n");
    }
    return text;
  }

  [[nodiscard]] PoseTable table_of(const std::vector<compare::Peak>& peaks, const compare::Search& search,
                                   double cutoff, const SpilledMap& index, const MapFile& tomogram) const {
    // Without picks, a row that is then dropped gives the table its columns.
    const std::vector<compare::Peak> rows = peaks.empty() ? std::vector<compare::Peak>(1) : peaks;
    PoseTable table;
    std::vector<compare::Pose> poses;
    for (const compare::Peak& peak : rows) {
      compare::Vector position{};
      std::ranges::copy(peak.position, position.begin());
      table.set_position(poses.size(), position, io::stem_under_gzip(tomogram_), tomogram.shape(),
                         maps_.pixel_size(), relion_ == 5);
      poses.push_back({.rotation = search.rotations.at(std::lround(index.at(peak)))});
    }
    table.set_poses(poses, convention_, maps_.pixel_size());
    for (std::size_t row = 0; row < rows.size(); ++row) {
      table.block().set(row, "rlnLCCmax", rows[row].score);
      table.block().set(row, "rlnCutOff", cutoff);
      table.block().set(row, "rlnSearchStd", search.sigma);
    }
    table.block().rows.resize(peaks.size());
    return table;
  }

  void finish(const compare::Search& search, const compare::PeakOptions& picking,
              const std::vector<compare::Peak>& peaks, const Shape& shape) {
    const auto is_too_thin = [&](std::int64_t size) {
      return size > 1 && static_cast<double>(size) <= 2 * std::ceil(picking.radius);
    };
    if (std::ranges::any_of(shape, is_too_thin)) {
      job_.warn(concat("no voxel of ", shape_text(shape), " is ", std::ceil(picking.radius),
                       " from the faces, so none is picked; give a smaller --radius"));
    } else if (peaks.empty()) {
      job_.warn(
          "no score is above the cut-off; if the particles' contrast is not the template's, --invert helps");
    }
    Json listed = Json::array();
    for (const compare::Peak& peak : peaks)
      listed.push_back({{"position_xyz", peak.position}, {"score", peak.score}});
    Json workers = Json::array();
    for (const Device device : search.workers) workers.push_back(device.name());
    Json report{{"output", job_.output.string()},
                {"picks", peaks.size()},
                {"peaks", listed},
                {"cutoff", picking.cutoff},
                {"sigma", search.sigma},
                {"radius", picking.radius},
                {"rotations", search.rotations.size()},
                {"rotate_mask", search.rotated_mask},
                {"symmetry", options_.symmetry},
                {"workers", workers},
                {"blocks", search.blocks},
                {"seconds", job_.seconds()}};
    report.update(json_of(options_.filter));
    job_.finish(report,
                concat("Wrote ", counted(std::ssize(peaks), "pick"), " to ", job_.output.string(),
                       std::setprecision(3),
                       peaks.empty() ? ""
                                     : concat(std::setprecision(3), ", with scores from ",
                                              peaks.front().score, " down to ", peaks.back().score),
                       "\ncut-off  ", picking.cutoff, " (the scores' RMS is ", search.sigma, ")\ntime     ",
                       duration_text(job_.seconds()), " for ",
                       counted(std::ssize(search.rotations), "rotation"), " on ", search.workers[0].name()));
  }

  static constexpr Choices<int, 2> kVersions{"the version", {{{"4", 4}, {"5", 5}}}};

  Job job_;
  Maps maps_{job_};
  FilterOptions filter_;
  compare::MatchOptions options_;
  compare::Convention convention_ = compare::Convention::relion;
  Path tomogram_;
  Path template_;
  Path mask_path_;
  Path region_;
  Path rotations_;
  double false_positives_ = 1;
  std::optional<double> cutoff_;
  std::optional<double> radius_;
  std::int64_t limit_ = INT64_MAX;
  int relion_ = 4;
  Path score_output_;
  Path index_output_;
  Path rotations_output_;
};

}  // namespace

CommandEntry match_command() {
  return {"match", "Find the copies of a template in a tomogram",
          "wavefold match wavefold-demo/tomogram.mrc --template "
          "wavefold-demo/template.mrc --tilt-range "
          "-60,60 --step 20 -o picks.star",
          make_command<Match>};
}

}  // namespace wavefold::cli
