#include <algorithm>

#include "cli/commands.hpp"
#include "cli/compare/fsc_report.hpp"
#include "cli/compare/particles.hpp"

namespace wavefold::cli {
namespace {

class Average final : public Command {
 public:
  explicit Average(Arguments& arguments) : particles_(job_, maps_, arguments) {
    compare::AlignOptions& local = options_.align;
    arguments.option("--box", "N|Z,Y,X", "What is cut from the tomogram around each pick", box_, shape_from);
    arguments.option("--output,-o", "FILE", "The average", job_.output, path_from,
                     Arguments::Count::required);
    arguments.option("--symmetry", "GROUP", "Imposed on it, as in C3, D7, T, O or I", local.symmetry,
                     symmetry_from);
    arguments.option("--floor", "NUMBER", "The least that the summed weights count as; by default 1",
                     options_.floor, positive_from);
    arguments.heading("Two independent halves (by rlnRandomSubset, or else alternating)");
    arguments.flag("--halves", "Also writes NAME_half1 and NAME_half2, and reports their FSC",
                   writes_halves_);
    arguments.option("--iterations", "N", "Each aligns a half to its own average; the poses go to NAME.star",
                     options_.iterations, index_from);
    arguments.option("--max-angle", "DEGREES", "How far an iteration searches; by default 15",
                     local.max_angle, noting(is_search_shaped_, non_negative_from));
    arguments.option("--step", "DEGREES", "Between its rotations; by default 10", local.step,
                     noting(is_search_shaped_, positive_from));
    arguments.option("--search", "N|Z,Y,X", "Its largest shift in voxels; by default 3", local.search,
                     noting(is_search_shaped_, search_from));
    arguments.option("--mask", "FILE", "Multiplies its reference; by default a soft sphere", mask_path_,
                     noting(is_search_shaped_, path_from));
    filter_.declare(arguments);
    maps_.declare(arguments);
    job_.declare_execution(arguments, Job::Parts::none);
    job_.declare_reporting(arguments, "the average's central sections");
  }

  void run() override {
    require_usage(options_.iterations > 0 || !is_search_shaped_,
                  "--max-angle, --step, --search and --mask need --iterations");
    particles_.open(box_);
    maps_.require_cubic();
    const compare::Particles particles = particles_.particles();
    if (!box_.empty() &&
        particles.shape != (box_.size() == 1 ? Shape(particles.shape.size(), box_[0]) : box_))
      throw UsageError(concat("--box is ", shape_text(box_), ", but the particles' files are ",
                              shape_text(particles.shape)));
    if (!particles_.table().convention())
      job_.warn("the particles have no angles, so they are averaged as they lie");
    const std::optional<Array> mask = maps_.read_weights(mask_path_);
    options_.align.mask = mask;
    options_.align.filter = filter_.settle(job_, maps_);
    const io::ImageInfo info = maps_.info_for(particles.shape);
    std::array outputs{maps_.start(job_.output, info), maps_.start(half_path("_half1"), info),
                       maps_.start(half_path("_half2"), info)};
    TextOutput table(job_, options_.iterations > 0 ? Path(job_.output).replace_extension(".star") : Path());
    job_.start_plot();

    compare::Halves halves{.maps = {}, .curve = {}, .poses = particles_.poses()};
    const bool splits = writes_halves_ || options_.iterations > 0;
    if (splits) {
      options_.subsets = subsets();
      Progress progress = job_.progress("averaging halves");
      halves =
          compare::average_halves(particles, halves.poses, options_, job_.execution, progress.callback());
    }
    const Array mean = [&] {
      Progress progress = job_.progress("averaging");
      compare::Filter filter = options_.align.filter;
      if (options_.iterations > 0) filter.band.reset();  // it was for the alignment
      return compare::average(particles, halves.poses, {filter, options_.align.symmetry, options_.floor},
                              job_.execution, progress.callback());
    }();
    const std::array maps{mean, halves.maps[0], halves.maps[1]};
    for (std::size_t i = 0; i < maps.size(); ++i) outputs[i].write(maps[i]);
    if (options_.iterations > 0) table.write(refined_table(halves.poses).star());
    for (MapOutput& output : outputs) output.commit();
    table.commit();
    const std::string subject = counted(particles.count, "particle");
    if (job_.plots())
      job_.plot(Figure{.title = "The average of " + subject,
                       .rows = {{maps_.sections(job_.output.filename().string(), mean)}},
                       .caption = "Central sections"});

    Json report{{"output", job_.output.string()},    {"shape", particles.shape},
                {"particles", particles.count},      {"symmetry", options_.align.symmetry},
                {"iterations", options_.iterations}, {"seconds", job_.seconds()}};
    report.update(json_of(options_.align.filter));
    std::string summary = concat("Wrote ", job_.output.string(), ", the average of ", subject, ", in ",
                                 duration_text(job_.seconds()));
    if (splits) {
      FscReport fsc{.pixel_size = maps_.pixel_size(), .symmetry = options_.align.symmetry};
      fsc.result.corrected = halves.curve;
      report["fsc"] = fsc.json();
      summary += "\n" + fsc.summary();
    }
    job_.finish(report, summary);
  }

 private:
  static constexpr const char* kSubset = "rlnRandomSubset";

  [[nodiscard]] Path half_path(const char* suffix) const {
    return writes_halves_ ? with_suffix(job_.output, suffix) : Path();
  }

  [[nodiscard]] std::vector<int> subsets() const {
    const PoseTable& table = particles_.table();
    std::vector<int> halves;
    for (std::size_t row = 0; row < table.size(); ++row) {
      const double subset = table.number(row, kSubset).value_or(static_cast<double>(row % 2 + 1));
      if (subset != 1 && subset != 2)
        io::fail(table.path(), kSubset, " of particle ", row + 1, " is ", subset, ", but 1 or 2 is needed");
      halves.push_back(subset == 1 ? 0 : 1);
    }
    return halves;
  }

  [[nodiscard]] PoseTable refined_table(const std::vector<compare::Pose>& poses) const {
    std::vector<std::vector<compare::Pose>> each(poses.size());
    std::ranges::transform(poses, each.begin(), [](const compare::Pose& pose) { return std::vector{pose}; });
    PoseTable table =
        particles_.table_with(each, particles_.table().convention().value_or(compare::Convention::relion));
    for (std::size_t row = 0; row < poses.size(); ++row)
      table.block().set(row, kSubset, concat(options_.subsets[row] + 1));
    return table;
  }

  Job job_;
  Maps maps_{job_};
  ParticleSet particles_;
  FilterOptions filter_;
  compare::HalvesOptions options_;
  Shape box_;
  Path mask_path_;
  bool writes_halves_ = false;
  bool is_search_shaped_ = false;
};

}  // namespace

CommandEntry average_command() {
  return {"average", "Average subtomograms in their poses, allowing for the missing wedge",
          "wavefold average wavefold-demo/picks.star --tomogram "
          "wavefold-demo/tomogram.mrc --box 32 "
          "--tilt-range -60,60 -o average.mrc",
          make_command<Average>};
}

}  // namespace wavefold::cli
