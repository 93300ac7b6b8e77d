#include <algorithm>
#include <iomanip>

#include "cli/commands.hpp"
#include "cli/compare/particles.hpp"

namespace wavefold::cli {
namespace {

compare::AngleGrid::Range angle_range_from(std::string_view text) {
  const std::vector<double> parts = list_of(number_from)(text);
  require(parts.size() == 3, "FIRST,END,STEP is needed, not \"", text, "\"");
  return {parts[0], parts[1], parts[2]};
}

class Align final : public Command {
 public:
  explicit Align(Arguments& arguments) : particles_(job_, maps_, arguments) {
    arguments.option("--reference", "FILE", "What they are aligned to", reference_, path_from,
                     Arguments::Count::required);
    arguments.option("--output,-o", "FILE.star", "The poses and scores, with the input's other columns",
                     job_.output, star_path_from);
    arguments.choice("--convention",
                     ", for the angles that are written, and those of a text file; by default relion",
                     convention_, compare::kConventions);
    arguments.option("--mask", "FILE",
                     "Multiplies the reference; by default a soft sphere for the constrained score",
                     mask_path_, path_from);
    arguments.flag("--invert", "Inverts the reference's contrast", inverts_);
    arguments.flag("--mirror", "Mirrors the reference and its mask, as wavefold match does", mirrors_);
    arguments.choice("--score", "; by default constrained", options_.score, compare::kScores);
    arguments.option("--best", "N", "Poses for each particle; by default 1", options_.best, count_from);
    arguments.option("--separation", "DEGREES", "Between them; by default a step if they are refined",
                     options_.separation, non_negative_from);
    declare_search(arguments);
    filter_.declare(arguments);
    maps_.declare(arguments, false);
    job_.declare_execution(arguments, Job::Parts::none);
    job_.declare_reporting(arguments, "the first particle beside the reference in its pose");
  }

  void run() override {
    const MapFile file = maps_.open(reference_);
    particles_.open(file.shape());
    maps_.require_cubic();
    const compare::Particles particles = particles_.particles();
    std::optional<Array> mask = maps_.read_mask(mask_path_, file);
    if (mask && mirrors_) mask = compare::mirrored(*mask);
    options_.mask = mask;
    options_.filter = filter_.settle(job_, maps_);
    options_.refine = !keeps_grid_;
    choose_rotations();
    TextOutput output(job_, job_.output);
    job_.start_plot();

    Array reference = maps_.read(file);
    if (inverts_) reference = compare::normalize(reference, {0, -1}, {.device = Device::cpu()});
    if (mirrors_) reference = compare::mirrored(reference);
    const auto poses = [&] {
      Progress progress = job_.progress("aligning");
      return compare::align(particles, reference, options_, job_.execution, progress.callback());
    }();
    output.write(particles_.table_with(poses, convention_).star());
    output.commit();
    if (job_.plots()) {
      Array storage;
      job_.plot(Figure{
          .title = concat("The first particle, with a score of ", std::setprecision(3), poses[0][0].score),
          .rows = {{maps_.sections("Particle", particles.read(0, storage)),
                    maps_.sections("Reference in its pose",
                                   compare::transform(reference, poses[0][0], job_.execution))}},
          .caption = "Central sections"});
    }
    finish(poses);
  }

 private:
  void declare_search(Arguments& arguments) {
    arguments.heading("The search");
    arguments.option("--step", "DEGREES", "Between the rotations; by default 10", options_.step,
                     positive_from);
    arguments.option("--symmetry", "GROUP", "The reference's, as in C3, D7, T, O or I", options_.symmetry,
                     symmetry_from);
    arguments.option("--search", "N|Z,Y,X", "The largest shift in voxels; by default 3", options_.search,
                     search_from);
    arguments.option("--max-angle", "DEGREES", "Searches only this far from the poses in the STAR file",
                     max_angle_, non_negative_from);
    arguments.flag("--no-refine", "Keeps to the grid of rotations and whole voxels", keeps_grid_);
    arguments.flag("--grid", "Takes the rotations of EMAN2's grid aligner, not those of its sphere aligner",
                   uses_grid_);
    const std::array names{"--az", "--alt", "--phi"};
    for (int i = 0; i < 3; ++i)
      arguments.option(names[i], "FIRST,END,STEP", "A range of that grid; by default all of it", ranges_[i],
                       angle_range_from);
    arguments.option("--rotations", "FILE", "Or those of a STAR file, or three angles on each line",
                     rotations_, path_from);
  }

  void choose_rotations() {
    const bool has_grid = uses_grid_ || ranges_[0] || ranges_[1] || ranges_[2];
    if (has_grid && !rotations_.empty()) throw UsageError("--rotations takes the place of the grid");
    const auto range = [&](int i, double end) {
      return ranges_[i].value_or(compare::AngleGrid::Range{0, end, options_.step});
    };
    if (has_grid) options_.rotations = compare::grid_rotations({range(0, 360), range(1, 180), range(2, 360)});
    if (!rotations_.empty()) {
      job_.protect(rotations_);
      options_.rotations = read_rotations(rotations_, convention_);
    }
    options_.initial = particles_.poses();
    options_.max_angle = max_angle_.value_or(180);
    if (max_angle_ && !particles_.table().convention())
      job_.warn("the particles have no angles, so --max-angle counts from no rotation");
    if (max_angle_) return;
    for (compare::Pose& pose : options_.initial) pose.rotation = compare::kIdentity;
  }

  void finish(const std::vector<std::vector<compare::Pose>>& poses) {
    constexpr std::size_t kMostLines = 20;
    Json all = Json::array();
    std::vector<std::string> lines;
    for (std::size_t index = 0; index < poses.size(); ++index) {
      for (const compare::Pose& pose : poses[index]) {
        const compare::StoredPose stored = compare::stored_as(pose, convention_);
        all.push_back({{"particle", index},
                       {"score", pose.score},
                       {"rotation", pose.rotation},
                       {"shift_xyz", pose.shift},
                       {"angles", stored.angles},
                       {"stored_shift", stored.shift}});
        std::string& line = lines.emplace_back(
            concat("\n", std::setw(8), index + 1, std::setw(11), std::setprecision(4), pose.score));
        for (const auto& three : {stored.angles, stored.shift}) {
          for (const double value : three)
            line += concat(std::fixed, std::setprecision(2), std::setw(9), value);
        }
      }
    }
    std::string summary = concat("particle      score   angles, and shift in voxels, as ",
                                 compare::kConventions.name(convention_), " stores them");
    const std::size_t shown = job_.output.empty() ? lines.size() : std::min(lines.size(), kMostLines);
    for (std::size_t i = 0; i < shown; ++i) summary += lines[i];
    if (!job_.output.empty())
      summary += concat("\nWrote ", counted(std::ssize(lines), "pose"), " to ", job_.output.string(), " in ",
                        duration_text(job_.seconds()));
    Json report{{"output", job_.output.empty() ? Json() : Json(job_.output.string())},
                {"poses", all},
                {"convention", compare::kConventions.name(convention_)},
                {"score", compare::kScores.name(options_.score)},
                {"step", options_.step},
                {"search", options_.search},
                {"symmetry", options_.symmetry},
                {"refine", options_.refine},
                {"seconds", job_.seconds()}};
    report.update(json_of(options_.filter));
    job_.finish(report, summary);
  }

  Job job_;
  Maps maps_{job_};
  ParticleSet particles_;
  FilterOptions filter_;
  compare::AlignOptions options_;
  compare::Convention convention_ = compare::Convention::relion;
  Path reference_;
  Path mask_path_;
  Path rotations_;
  std::optional<double> max_angle_;
  bool inverts_ = false;
  bool mirrors_ = false;
  bool keeps_grid_ = false;
  bool uses_grid_ = false;
  std::array<std::optional<compare::AngleGrid::Range>, 3> ranges_;
};

}  // namespace

CommandEntry align_command() {
  return {"align", "Find the poses that take a reference onto subtomograms",
          "wavefold align wavefold-demo/picks.star --tomogram "
          "wavefold-demo/tomogram.mrc --reference "
          "wavefold-demo/template.mrc --tilt-range -60,60 --max-angle 20 -o aligned.star",
          make_command<Align>};
}

}  // namespace wavefold::cli
