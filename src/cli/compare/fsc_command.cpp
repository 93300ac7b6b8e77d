#include <algorithm>
#include <iomanip>

#include "cli/commands.hpp"
#include "cli/compare/fsc_report.hpp"

namespace wavefold::cli {
namespace {

class Fsc final : public Command {
 public:
  explicit Fsc(Arguments& arguments) {
    arguments.option("HALF1", "", "A half map", report_.halves[0], path_from, Arguments::Count::required);
    arguments.option("HALF2", "", "The other, or a model's map", report_.halves[1], path_from,
                     Arguments::Count::required);
    declare_curve(arguments);
    declare_mask(arguments);
    declare_sharpening(arguments);
    declare_local(arguments);
    maps_.declare(arguments);
    job_.declare_execution(arguments, Job::Parts::none);
    job_.declare_reporting(arguments, "the curves");
  }

  void run() override {
    check_usage();
    const std::array files{maps_.open(report_.halves[0]), maps_.open(report_.halves[1])};
    require_same_shape(files[0], files[1]);
    maps_.require_cubic();
    report_.pixel_size = maps_.pixel_size();
    report_.has_rings = files[0].shape().size() < 3;
    if (diameter_)
      report_.filling =
          *diameter_ / maps_.pixel_size_for("--diameter") / static_cast<double>(files[0].shape().back());
    if (postprocesses()) choose_postprocessing(files[0]);
    if (wants_local()) local_.pixel_size = maps_.pixel_size_for("a local resolution");
    if (!report_.pixel_size)
      job_.warn("the pixel size is unknown, so resolutions are in voxels; --pixel-size gives Å");

    std::vector<std::pair<MapOutput, const Array*>> outputs;
    const auto start = [&](const Path& path, const Array& map) {
      outputs.emplace_back(maps_.start(path, maps_.info_for(files[0].shape(), files.data())), &map);
    };
    start(mask_output_, report_.result.mask);
    start(sharpened_, report_.result.sharpened.map);
    if (!sharpened_.empty() && has_mask())
      start(with_suffix(sharpened_, "_masked"), report_.result.sharpened_masked);
    start(local_output_, local_maps_.resolution);
    start(filtered_output_, local_maps_.filtered);
    TextOutput table(job_, table_);
    TextOutput star(job_, star_);
    TextOutput xml(job_, xml_);
    job_.start_plot();

    compute({maps_.read(files[0]), maps_.read(files[1])});
    for (auto& [output, map] : outputs) output.write(*map);
    if (!mask_output_.empty()) report_.mask_name = mask_output_.string();
    table.write(report_.table());
    if (!star_.empty()) star.write(report_.star());
    if (!xml_.empty()) xml.write(report_.xml());
    for (auto& [output, map] : outputs) output.commit();
    table.commit();
    star.commit();
    xml.commit();
    if (job_.plots()) job_.plot(report_.svg());
    finish();
  }

 private:
  void declare_curve(Arguments& arguments) {
    arguments.heading("The curve");
    arguments.choice("--counting", "; by default full, but relion with a mask, a sharpened map, STAR or XML",
                     counting_, compare::kCountings);
    arguments.option("--width", "NUMBER", "Of a shell, in frequency steps; by default 1", width_,
                     positive_from);
    arguments.option("--symmetry", "GROUP", "For the half-bit level, as in C3, D7, T, O or I",
                     report_.symmetry, symmetry_from);
    arguments.option("--diameter", "LENGTH", "The particle's, for the half-bit level", diameter_,
                     angstroms_from);
    arguments.option("--table", "FILE", "Writes the curves as columns of text", table_, path_from);
    arguments.option("--star", "FILE", "Writes the curves as RELION does", star_, path_from);
    arguments.option("--xml", "FILE", "Writes the curve for the EMDB", xml_, path_from);
  }

  void declare_mask(Arguments& arguments) {
    arguments.heading("The mask, whose effect is corrected by phase randomisation");
    arguments.option("--mask", "FILE|auto", "It multiplies the maps, and lies in [0, 1]", report_.mask_name,
                     [](std::string_view text) { return path_from(text).string(); });

    arguments.option("--mask-threshold", "NUMBER", "For auto; by default from the histogram", made_.threshold,
                     noting(is_mask_shaped_, number_from));
    arguments.option("--mask-low-pass", "LENGTH", "For auto, before the threshold; by default 15A",
                     made_.low_pass, noting(is_mask_shaped_, angstroms_from));
    arguments.option("--mask-extend", "VOXELS", "For auto; by default 3", made_.extend,
                     noting(is_mask_shaped_, non_negative_from));
    arguments.option("--mask-edge", "VOXELS", "For auto; by default 6", made_.edge,
                     noting(is_mask_shaped_, non_negative_from));
    arguments.option("--save-mask", "FILE", "Writes the mask", mask_output_, path_from);
    arguments.flag("--force-mask", "Uses it even if it lowers the resolution", options_.force_mask);
    arguments.option("--randomize-from", "LENGTH", "By default where the unmasked curve falls below 0.8",
                     options_.randomize_from, angstroms_from);
    arguments.option("--seed", "N", "Of the random phases; by default 0", options_.seed, index_from);
  }

  void declare_sharpening(Arguments& arguments) {
    arguments.heading("Sharpening");
    arguments.option("--sharpen", "FILE", "Writes the sharpened mean map, and with a mask also NAME_masked",
                     sharpened_, path_from);
    arguments.option("--bfactor", "NUMBER", "In Å², negative to sharpen; by default it is fitted",
                     sharpening_.bfactor, noting(is_sharpening_shaped_, number_from));
    arguments.option("--fit-from", "LENGTH", "Where the fit starts; by default 10A", sharpening_.fit_from,
                     noting(is_sharpening_shaped_, angstroms_from));
    arguments.option("--low-pass", "LENGTH", "Cuts the sharpened map off", sharpening_.low_pass,
                     angstroms_from);
  }

  void declare_local(Arguments& arguments) {
    arguments.heading("Local resolution");
    arguments.option("--local-resolution", "FILE", "Writes its map, in Å", local_output_, path_from);
    arguments.option("--local-filter", "FILE", "Writes the mean map filtered by it, with the B factor",
                     filtered_output_, path_from);
    arguments.option("--sampling", "LENGTH", "Between its windows; by default 25A", local_.sampling,
                     noting(has_sampling_, angstroms_from));
  }

  [[nodiscard]] bool has_mask() const { return !report_.mask_name.empty(); }
  [[nodiscard]] bool wants_local() const { return !local_output_.empty() || !filtered_output_.empty(); }
  [[nodiscard]] bool sharpens() const { return !sharpened_.empty() || !filtered_output_.empty(); }
  [[nodiscard]] bool postprocesses() const {
    return has_mask() || sharpens() || !star_.empty() || !xml_.empty();
  }

  void check_usage() const {
    require_usage(!postprocesses() || (width_ == 1 && counting_.value_or(compare::Counting::relion) ==
                                                          compare::Counting::relion),
                  "--mask, --sharpen, --local-filter, --star and --xml use RELION's shells, so --counting "
                  "and --width cannot change "
                  "them");
    require_usage(report_.mask_name == "auto" || !is_mask_shaped_,
                  "--mask-threshold, --mask-low-pass, --mask-extend and --mask-edge need --mask auto");
    require_usage(has_mask() || (mask_output_.empty() && !options_.force_mask && !options_.randomize_from),
                  "--save-mask, --force-mask and --randomize-from need --mask");
    require_usage(!sharpened_.empty() || !sharpening_.low_pass, "--low-pass needs --sharpen");
    require_usage(sharpens() || !is_sharpening_shaped_,
                  "--bfactor and --fit-from need --sharpen or --local-filter");
    require_usage(wants_local() || !has_sampling_, "--sampling needs --local-resolution or --local-filter");
  }

  void choose_postprocessing(const MapFile& half) {
    options_.pixel_size = maps_.pixel_size_for("post-processing");
    if (sharpens()) options_.sharpen = sharpening_;
    if (report_.mask_name == "auto") {
      options_.auto_mask.emplace(made_).low_pass /= options_.pixel_size;
    } else {
      options_.mask = mask_ = maps_.read_mask(report_.mask_name, half);
    }
  }

  void compute(const std::array<Array, 2>& halves) {
    about(concat(report_.halves[0].string(), " and ", report_.halves[1].string()), [&] {
      if (postprocesses()) {
        counting_ = compare::Counting::relion;
        report_.result = compare::postprocess(halves[0], halves[1], options_, job_.execution);
      } else {
        report_.result.corrected = report_.result.unmasked =
            compare::fsc(halves[0], halves[1], {counting(), width_}, job_.execution);
      }
      if (!wants_local()) return;
      local_.seed = options_.seed;
      local_.filter = !filtered_output_.empty();
      local_.bfactor = report_.result.sharpened.bfactor;
      Progress progress = job_.progress("local resolution");
      local_maps_ =
          compare::local_resolution(halves[0], halves[1], local_, job_.execution, progress.callback());
    });
  }

  [[nodiscard]] compare::Counting counting() const { return counting_.value_or(compare::Counting::full); }

  /// The local resolutions inside the mask, in order.
  [[nodiscard]] std::vector<float> local_values() const {
    std::vector<float> values;
    const Array& mask = report_.result.mask;
    for (std::int64_t i = 0; i < local_maps_.resolution.size(); ++i) {
      const float value = local_maps_.resolution.data()[i];
      if (value > 0 && (!has_mask() || mask.data()[i] > 0.5F)) values.push_back(value);
    }
    std::ranges::sort(values);
    return values;
  }

  void finish() {
    Json report = report_.json();
    std::string summary = report_.summary();
    if (const std::vector<float> values = local_values(); !values.empty()) {
      const float median = values[values.size() / 2];
      report["local_resolution"] = {{"best", values.front()}, {"median", median}, {"worst", values.back()}};
      summary += concat("\nlocal       ", std::fixed, std::setprecision(2), values.front(), " to ",
                        values.back(), " Å, with a median of ", median, has_mask() ? " Å in the mask" : " Å");
    }
    summary += "\ncounting    " + compare::kCountings.name(counting());
    report.update(
        {{"counting", compare::kCountings.name(counting())}, {"width", width_}, {"seconds", job_.seconds()}});
    job_.finish(report, summary);
  }

  Job job_;
  Maps maps_{job_};
  FscReport report_;
  std::optional<compare::Counting> counting_;
  double width_ = 1;
  std::optional<double> diameter_;
  compare::PostprocessOptions options_;
  compare::MaskOptions made_;  ///< With its low-pass in angstroms.
  bool is_mask_shaped_ = false;
  bool is_sharpening_shaped_ = false;
  bool has_sampling_ = false;
  std::optional<Array> mask_;
  compare::SharpenOptions sharpening_;
  compare::LocalOptions local_;
  compare::LocalResolution local_maps_;
  Path table_;
  Path star_;
  Path xml_;
  Path mask_output_;
  Path sharpened_;
  Path local_output_;
  Path filtered_output_;
};

}  // namespace

CommandEntry fsc_command() {
  return {"fsc", "Find the resolution of two half maps, and sharpen their mean",
          "wavefold fsc wavefold-demo/half1.mrc wavefold-demo/half2.mrc --mask auto "
          "--plot fsc.svg",
          make_command<Fsc>};
}

}  // namespace wavefold::cli
