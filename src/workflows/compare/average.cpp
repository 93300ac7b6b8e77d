#include <algorithm>

#include "workflows/compare/fsc_report.hpp"
#include "workflows/compare/particle_weights.hpp"

namespace wavefold::workflows {
namespace {

constexpr const char* kSubset = "rlnRandomSubset";
constexpr const char* kRefinedMark = "# wavefold: the refined poses of the average with this name\n";

/// None unless the table has them.
std::vector<int> subsets_of(const ParticleSet& set) {
  const PoseTable& table = set.table();
  std::vector<int> halves;
  while (table.block().has(kSubset) && halves.size() < table.size()) {
    const std::size_t row = set.row_of(std::ssize(halves));
    const double subset = table.number(row, kSubset).value_or(static_cast<double>(row % 2 + 1));
    if (subset != 1 && subset != 2)
      io::fail(table.path(), "{} of particle {} is {}, but 1 or 2 is needed", kSubset, row + 1, subset);
    halves.push_back(subset == 1 ? 0 : 1);
  }
  return halves;
}

PoseTable refined_table(const ParticleSet& set, const compare::Halves& halves) {
  std::vector<std::vector<compare::Pose>> each(halves.poses.size());
  std::ranges::transform(halves.poses, each.begin(),
                         [](const compare::Pose& pose) { return std::vector{pose}; });
  PoseTable table = set.table_with(each, set.table().convention().value_or(compare::Convention::relion));
  for (std::int64_t index = 0; index < std::ssize(each); ++index) {
    const int subset = halves.subsets[index];
    table.block().set(set.row_of(index), kSubset, formatted("{}", (subset < 0 ? index % 2 : subset) + 1));
  }
  return table;
}

void report_halves(const compare::Halves& halves, const Maps& maps, const compare::HalvesOptions& method,
                   Json& report, std::string& summary) {
  const auto& [repeated, insignificant, refitted, refusal] = halves.validation;
  report["fsc"] = nullptr;
  report["validation"] = {{"repeated", repeated},
                          {"insignificant", insignificant},
                          {"refitted", refitted},
                          {"reason", json_of(refusal)}};
  if (repeated + insignificant + refitted > 0)
    summary += formatted(
        "\nFor the halves, {} repeated and {} insignificant picks were left out, and {} were refitted",
        repeated, insignificant, refitted);
  if (!refusal.empty()) return;
  if (method.validate && refitted == 0)
    summary +=
        "\nThe poses were not refitted. If they were fitted to one template, the curve holds only beyond its "
        "low-pass";
  FscReport fsc{.pixel_size = maps.pixel_size(), .symmetry = method.align.symmetry};
  fsc.result.corrected = halves.curve;
  report["fsc"] = fsc.json();
  summary += "\n" + fsc.summary();
}

/// The average, its halves and the refined poses: in files, or without an output in the report.
class Outputs {
 public:
  Outputs(Job& job, Maps& maps, const Shape& shape, const AverageOptions& options)
      : job_(job), maps_(maps), info_(maps.info_for(shape)), mean_(maps.start(job.output, info_)) {
    if (job.output.empty()) return;
    const Path poses = Path(job.output).replace_extension(".star");
    if (options.method.iterations > 0) {
      table_.emplace(job, poses);
    } else if (const auto is_ours = [&] { return io::File(poses).head(99).starts_with(kRefinedMark); };
               exists(poses) && is_ours()) {
      job.outputs.retire(poses, is_ours);
    }
  }

  void write(const PoseTable& refined) {
    table_ ? table_->write(kRefinedMark + refined.star()) : job_.keep("refined", refined.blocks());
  }

  /// Only now is it known whether there are halves.
  void commit(const Array& mean, const std::array<Array, 2>& halves, bool has_halves) {
    const auto put = [&](MapOutput& file, const std::string& name, const Array& map) {
      job_.output.empty() ? job_.keep(name, map) : file.write(map);
      file.commit();
    };
    put(mean_, "result", mean);
    for (int i = 0; i < 2; ++i) {
      MapOutput file = maps_.start_companion(job_.output, formatted("_half{}", i + 1), info_, has_halves);
      if (has_halves) put(file, formatted("half{}", i + 1), halves.at(i));
    }
  }

 private:
  Job& job_;
  Maps& maps_;
  io::ImageInfo info_;
  MapOutput mean_;
  std::optional<TextOutput> table_;
};

}  // namespace

Report average(const std::vector<Input>& particles, const AverageOptions& options, const Execution& execution,
               const StageCallback& progress) {
  AverageOptions own = options;
  Job job(own, execution, progress);
  compare::HalvesOptions& method = own.method;
  const bool refines = method.iterations > 0;
  Maps maps(job, options.maps);
  const Shape& box = options.box;
  ParticleSet set(job, maps, particles, options.picks, box);
  maps.require_cubic();
  const std::vector<double> scales = options.rescale ? set.match_scales() : std::vector<double>();
  if (!scales.empty())
    job.warn(
        "the tomograms' grey scales differ, so all are brought to the first one's; `rescale=False` leaves "
        "them as they are");
  const compare::Particles volumes =
      weighted_particles(job, maps, set, options.filtering, method.align.filter);
  require_usage(box.empty() || volumes.shape == (box.size() == 1 ? Shape(volumes.shape.size(), box[0]) : box),
                "`box` is {}, but the particles' files are {}", shape_text(box), shape_text(volumes.shape));
  if (!set.table().convention()) job.warn("the particles have no angles, so they are averaged as they lie");
  maps.read_weights(options.mask, method.align.mask);
  Outputs outputs(job, maps, volumes.shape, options);
  job.start_plot();

  const std::vector<compare::Pose> given = set.poses();
  compare::Halves halves;
  const bool splits = options.halves || refines;
  if (splits) {
    method.subsets = subsets_of(set);
    halves = compare::average_halves(volumes, given, method, job.execution, job.progress("averaging halves"));
  }
  const std::string& refusal = halves.validation.refusal;
  if (!refusal.empty()) job.warn(refusal + ", so no resolution is claimed");
  compare::Filter filter = method.align.filter;
  if (refines) filter.band.reset();  // it was for the alignment
  const Array mean =
      compare::average(volumes, refines ? halves.poses : given, {filter, method.align.symmetry, method.floor},
                       job.execution, job.progress("averaging"));
  if (refines) outputs.write(refined_table(set, halves));
  outputs.commit(mean, halves.maps, options.halves && refusal.empty());
  const std::string subject = counted(volumes.count, "particle");
  if (job.plots()) {
    job.plot(Figure{.title = "The average of " + subject,
                    .rows = {{maps.sections(job.output.filename(), mean)}},
                    .caption = "Central sections"});
  }

  Json report{{"output", json_of(job.output)},
              {"shape", volumes.shape},
              {"particles", volumes.count},
              {"scales", scales.empty() ? Json() : Json(scales)},
              {"seconds", job.seconds()}};
  std::string summary = formatted("Wrote {}, the average of {}, in {}", job.output_text(), subject,
                                  duration_text(job.seconds()));
  if (splits) report_halves(halves, maps, method, report, summary);
  return job.finish(report, summary);
}

}  // namespace wavefold::workflows
