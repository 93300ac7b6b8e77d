#include <algorithm>

#include "workflows/compare/filters.hpp"
#include "workflows/compare/fsc_report.hpp"
#include "workflows/compare/particles.hpp"

namespace wavefold::workflows {
namespace {

constexpr const char* kSubset = "rlnRandomSubset";
constexpr const char* kRefinedMark = "# wavefold: the refined poses of the average with this name\n";

std::vector<int> subsets_of(const PoseTable& table) {
  std::vector<int> halves;
  for (std::size_t row = 0; row < table.size(); ++row) {
    const double subset = table.number(row, kSubset).value_or(static_cast<double>(row % 2 + 1));
    if (subset != 1 && subset != 2)
      io::fail(table.path(), "{} of particle {} is {}, but 1 or 2 is needed", kSubset, row + 1, subset);
    halves.push_back(subset == 1 ? 0 : 1);
  }
  return halves;
}

PoseTable refined_table(const ParticleSet& set, const std::vector<compare::Pose>& poses,
                        const std::vector<int>& subsets) {
  std::vector<std::vector<compare::Pose>> each(poses.size());
  std::ranges::transform(poses, each.begin(), [](const compare::Pose& pose) { return std::vector{pose}; });
  PoseTable table = set.table_with(each, set.table().convention().value_or(compare::Convention::relion));
  for (std::size_t row = 0; row < poses.size(); ++row)
    table.block().set(row, kSubset, formatted("{}", subsets[row] + 1));
  return table;
}

/// The average, its halves and the refined poses: in files, or without an output in the report.
class Outputs {
 public:
  Outputs(Job& job, Maps& maps, const Shape& shape, const AverageOptions& options)
      : job_(job), count_(options.halves ? 3 : 1) {
    if (job.output.empty()) return;
    const io::ImageInfo info = maps.info_for(shape);
    files_.push_back(maps.start(job.output, info));
    for (const char* suffix : {"_half1", "_half2"})
      files_.push_back(maps.start_companion(job.output, suffix, info, options.halves));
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

  void commit(const std::array<Array, 3>& maps) {
    for (int i = 0; i < count_; ++i)
      files_.empty() ? job_.keep(i == 0 ? "result" : formatted("half{}", i), maps[i])
                     : files_[i].write(maps[i]);
    for (MapOutput& file : files_) file.commit();
  }

 private:
  Job& job_;
  int count_;
  std::vector<MapOutput> files_;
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
  const compare::Particles volumes = set.particles();
  require_usage(box.empty() || volumes.shape == (box.size() == 1 ? Shape(volumes.shape.size(), box[0]) : box),
                "`box` is {}, but the particles' files are {}", shape_text(box), shape_text(volumes.shape));
  if (!set.table().convention()) job.warn("the particles have no angles, so they are averaged as they lie");
  maps.read_weights(options.mask, method.align.mask);
  settle_filter(job, maps, options.filtering, method.align.filter);
  Outputs outputs(job, maps, volumes.shape, options);
  job.start_plot();

  compare::Halves halves{.maps = {}, .curve = {}, .poses = set.poses()};
  const bool splits = options.halves || refines;
  if (splits) {
    method.subsets = subsets_of(set.table());
    halves = compare::average_halves(volumes, halves.poses, method, job.execution,
                                     job.progress("averaging halves"));
  }
  compare::Filter filter = method.align.filter;
  if (refines) filter.band.reset();  // it was for the alignment
  const Array mean = compare::average(volumes, halves.poses, {filter, method.align.symmetry, method.floor},
                                      job.execution, job.progress("averaging"));
  if (refines) outputs.write(refined_table(set, halves.poses, method.subsets));
  outputs.commit({mean, halves.maps[0], halves.maps[1]});
  const std::string subject = counted(volumes.count, "particle");
  if (job.plots()) {
    job.plot(Figure{.title = "The average of " + subject,
                    .rows = {{maps.sections(job.output.filename(), mean)}},
                    .caption = "Central sections"});
  }

  Json report{{"output", json_of(job.output)},
              {"shape", volumes.shape},
              {"particles", volumes.count},
              {"seconds", job.seconds()}};
  std::string summary = formatted("Wrote {}, the average of {}, in {}", job.output_text(), subject,
                                  duration_text(job.seconds()));
  if (splits) {
    FscReport fsc{.pixel_size = maps.pixel_size(), .symmetry = method.align.symmetry};
    fsc.result.corrected = halves.curve;
    report["fsc"] = fsc.json();
    summary += "\n" + fsc.summary();
  }
  return job.finish(report, summary);
}

}  // namespace wavefold::workflows
