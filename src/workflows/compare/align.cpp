#include <algorithm>

#include "workflows/compare/particle_weights.hpp"
#include "workflows/compare/template_file.hpp"

namespace wavefold::workflows {
namespace {

using Poses = std::vector<std::vector<compare::Pose>>;

void choose_rotations(Job& job, const AlignOptions& options, compare::AlignOptions& method) {
  const auto& ranges = options.grid_ranges;
  if (options.grid || ranges[0] || ranges[1] || ranges[2]) {
    require_usage(options.rotations.empty() && method.rotations.empty(),
                  "`rotations` takes the place of the grid");
    const auto range = [&](int i, double end) {
      return ranges[i].value_or(compare::AngleGrid::Range{0, end, method.step});
    };
    method.rotations = compare::grid_rotations({range(0, 360), range(1, 180), range(2, 360)});
  }
  if (options.rotations.empty()) return;
  job.protect(options.rotations);
  method.rotations = read_rotations(options.rotations, options.convention);
}

/// A search of all rotations keeps only the particles' shifts.
std::vector<compare::Pose> initial_poses(Job& job, const ParticleSet& set, double max_angle) {
  std::vector<compare::Pose> poses = set.poses();
  if (max_angle >= 180) {
    for (compare::Pose& pose : poses) pose.rotation = compare::kIdentity;
  } else if (!set.table().convention()) {
    job.warn("the particles have no angles, so `max_angle` counts from no rotation");
  }
  return poses;
}

Report report_of(Job& job, const Poses& poses, compare::Convention convention) {
  constexpr std::size_t kMostLines = 20;
  Json all = Json::array();
  std::string summary = formatted("particle      score   angles, and shift in voxels, as {} stores them",
                                  compare::kConventions.name(convention));
  for (std::size_t index = 0; index < poses.size(); ++index) {
    for (const compare::Pose& pose : poses[index]) {
      const compare::StoredPose stored = compare::stored_as(pose, convention);
      all.push_back({{"particle", index},
                     {"score", pose.score},
                     {"rotation", pose.rotation},
                     {"shift_xyz", pose.shift},
                     {"angles", stored.angles},
                     {"stored_shift", stored.shift}});
      if (!job.output.empty() && all.size() > kMostLines) continue;
      summary += formatted("\n{:>8}{:>11.4g}", index + 1, pose.score);
      for (const auto& [first, second, third] : {stored.angles, stored.shift})
        summary += formatted("{:>9.2f}{:>9.2f}{:>9.2f}", first, second, third);
    }
  }
  if (!job.output.empty())
    summary += formatted("\nWrote {} to {} in {}", counted(std::ssize(all), "pose"), job.output,
                         duration_text(job.seconds()));
  return job.finish({{"output", json_of(job.output)}, {"poses", all}, {"seconds", job.seconds()}}, summary);
}

}  // namespace

Report align(const std::vector<Input>& particles, const AlignOptions& options, const Execution& execution,
             const StageCallback& progress) {
  AlignOptions own = options;
  Job job(own, execution, progress);
  Maps maps(job, options.maps);
  compare::AlignOptions& method = own.method;
  const bool is_cut = !options.picks.tomograms.empty();
  const MapFile tomogram = is_cut ? maps.open(options.picks.tomograms[0]) : MapFile{};
  TemplateFile file(job, maps, is_cut ? &tomogram : nullptr, options.reference, options.mask, method.mask);
  ParticleSet set(job, maps, particles, options.picks, file.particle.shape());
  maps.require_cubic();
  if (file.mask.size() > 0)
    method.mask = file.mask = options.mirror ? compare::mirrored(file.mask) : file.mask;
  const compare::Particles volumes = weighted_particles(job, maps, set, options.filtering, method.filter);
  choose_rotations(job, options, method);
  method.initial = initial_poses(job, set, method.max_angle);
  TextOutput output(job, job.output);
  job.start_plot();

  Array reference = file.particle;
  if (options.invert || set.is_inverted())
    reference = compare::normalize(reference, {0, -1}, {.device = Device::cpu()});
  if (options.mirror) reference = compare::mirrored(reference);
  const Poses poses = compare::align(volumes, reference, method, job.execution, job.progress("aligning"));
  const PoseTable table = set.table_with(poses, options.convention);
  output.write(table.star());
  if (job.output.empty()) job.keep("result", table.blocks());
  if (job.plots()) {
    Array storage;
    job.plot(Figure{.title = formatted("The first particle, with a score of {:.3g}", poses[0][0].score),
                    .rows = {{maps.sections("Particle", volumes.read(0, storage)),
                              maps.sections("Reference in its pose",
                                            compare::transform(reference, poses[0][0], job.execution))}},
                    .caption = "Central sections"});
  }
  Poses by_row(poses.size());
  for (std::int64_t index = 0; index < volumes.count; ++index) by_row[set.row_of(index)] = poses[index];
  return report_of(job, by_row, options.convention);
}

}  // namespace wavefold::workflows
