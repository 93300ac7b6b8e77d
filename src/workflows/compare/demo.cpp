// Two noisy copies of a particle whose FSC is known, and a small tomogram for the other commands' examples.

#include "workflows/demo.hpp"

#include <random>

#include "compare/filter.hpp"
#include "compare/shells.hpp"
#include "workflows/compare/fsc_report.hpp"
#include "workflows/compare/pose_table.hpp"

namespace wavefold::workflows {
namespace {

constexpr int kHalfMapSide = 96;
constexpr double kMapPixel = 1.5;
constexpr int kTemplateSide = 32;
constexpr double kTomogramPixel = kMapPixel * kHalfMapSide / kTemplateSide;
constexpr engine::Extent kCells{2, 3, 3};  // of the tomogram, with a particle in each

class Protein {
 public:
  /// A chain of atoms that wanders within a ball.
  Protein() {
    compare::Vector at{};
    while (atoms_.size() < 1500) {
      const compare::Vector next{at[0] + 2.5 * normal(), at[1] + 2.5 * normal(), at[2] + 2.5 * normal()};
      if (std::hypot(next[0], next[1], next[2]) < 45) atoms_.push_back(at = next);
    }
  }

  double normal() { return normal_(random_); }

  /// Adds the particle, turned about a voxel, with atoms as wide as a voxel.
  void draw(const Array& volume, double pixel_size, engine::Extent center,
            const compare::Matrix& rotation) const {
    const engine::Extent size = engine::extent_of(volume.shape());
    for (const compare::Vector& atom : atoms_) {
      const compare::Vector at = compare::product(rotation, atom);
      const engine::PerAxis<double> place{center.z + at[2] / pixel_size, center.y + at[1] / pixel_size,
                                          center.x + at[0] / pixel_size};
      const engine::Extent first = per_axis([](double own) { return static_cast<int>(own) - 3; }, place);
      compare::for_each_voxel({8, 8, 8}, [&](std::int64_t /*index*/, int k, int j, int i) {
        const engine::Extent voxel{first.z + k, first.y + j, first.x + i};
        const double distance = std::hypot(voxel.z - place.z, voxel.y - place.y, voxel.x - place.x);
        volume.data()[(voxel.z * size.y + voxel.y) * size.x + voxel.x] +=
            static_cast<float>(std::exp(-distance * distance / 2));
      });
    }
  }

  Array alone(int side, double pixel_size) const {
    Array volume({side, side, side});
    std::fill_n(volume.data(), volume.size(), 0.0F);
    draw(volume, pixel_size, {side / 2, side / 2, side / 2}, compare::kIdentity);
    return volume;
  }

  Array noisy(const Array& volume, double sigma) {
    Array copy(volume.shape());
    for (std::int64_t i = 0; i < copy.size(); ++i)
      copy.data()[i] = static_cast<float>(volume.data()[i] + sigma * normal());
    return copy;
  }

 private:
  std::mt19937 random_{7};  // NOLINT(bugprone-random-generator-seed): the demo is repeatable
  std::normal_distribution<double> normal_;
  std::vector<compare::Vector> atoms_;
};

/// Each shell's signal over its signal and noise.
compare::Curve expected_curve(const Array& truth, double sigma) {
  const compare::VolumeProcessor processor = compare::VolumeProcessor::beside(truth, 0);
  const compare::Shells shells(engine::extent_of(truth.shape()), {.counting = compare::Counting::relion});
  const auto spectrum = processor.spectrum(processor.bring(truth));
  auto sums = shells.sums(processor, spectrum.get(), spectrum.get());
  for (auto& shell : sums)
    shell.aa = shell.bb += shell.count * sigma * sigma * static_cast<double>(truth.size());
  return shells.curve(sums);
}

/// With tilts of up to 60 degrees. `picks` gets the true places and poses.
Array tomogram_of(Protein& protein, PoseTable& picks) {
  constexpr double kNoise = 12;
  Array volume(engine::shape_of(per_axis([](int cells) { return cells * kTemplateSide + 8; }, kCells), 3));
  std::fill_n(volume.data(), volume.size(), 0.0F);
  std::vector<compare::Pose> poses;
  compare::for_each_voxel(kCells, [&](std::int64_t index, int z, int y, int x) {
    const engine::Extent center = per_axis(
        [](int cell) { return cell * kTemplateSide + kTemplateSide / 2 + 4; }, engine::Extent{z, y, x});
    poses.push_back(
        compare::pose_from({{180 * protein.normal(), 180 * protein.normal(), 180 * protein.normal()}},
                           compare::Convention::relion));
    protein.draw(volume, kTomogramPixel, center, poses.back().rotation);
    picks.set_position(index, {1.0 * center.x, 1.0 * center.y, 1.0 * center.z});
    picks.block().set(index, "rlnDetectorPixelSize", kTomogramPixel);
    picks.block().set(index, "rlnMicrographName", "tomogram");
  });
  picks.set_poses(poses, compare::Convention::relion, kTomogramPixel);
  return compare::filtered(protein.noisy(volume, kNoise), {.tilt_range = compare::TiltRange{-60, 60}},
                           {.device = Device::cpu()});
}

}  // namespace

Report fsc_demo(Job& job) {
  constexpr double kNoise = 1;
  start_demo(job, "fsc.svg");
  Protein protein;
  const Array truth = protein.alone(kHalfMapSide, kMapPixel);
  const std::array halves{protein.noisy(truth, kNoise), protein.noisy(truth, kNoise)};
  const auto start = Clock::now();
  FscReport report{.pixel_size = kMapPixel, .mask_name = "auto"};
  report.result = compare::postprocess(
      halves[0], halves[1],
      {.pixel_size = kMapPixel, .auto_mask = compare::MaskOptions{}, .sharpen = compare::SharpenOptions{}},
      job.execution);
  const double seconds = seconds_since(start);

  PoseTable picks;
  std::vector<MapOutput> outputs;
  const auto write = [&](const char* name, const Array& map, double pixel_size) {
    outputs.emplace_back(job, job.output / name, map_info(map.shape(), pixel_size)).write(map);
  };
  write("half1.mrc", halves[0], kMapPixel);
  write("half2.mrc", halves[1], kMapPixel);
  write("mask.mrc", report.result.mask, kMapPixel);
  write("sharpened.mrc", report.result.sharpened.map, kMapPixel);
  write("template.mrc", protein.alone(kTemplateSide, kTomogramPixel), kTomogramPixel);
  write("tomogram.mrc", tomogram_of(protein, picks), kTomogramPixel);
  TextOutput table(job, job.output / "picks.star");
  table.write(picks.star());
  for (MapOutput& output : outputs) output.commit();

  const compare::Curve expected = expected_curve(truth, kNoise);
  if (job.plots()) job.plot(report.svg(expected.correlation));
  const double known = expected.resolution().interpolated * kMapPixel;
  Json json = report.json();
  json.update(
      {{"output", job.output.string()}, {"expected_unmasked_resolution", known}, {"seconds", seconds}});
  return job.finish(
      json, formatted("Two noisy copies of a synthetic protein, of {} voxels, were compared.\n{}\n\nunmasked "
                      "{:.2f} Å interpolated, where the signal and noise predict {:.2f} Å\ntime     {}{}",
                      shape_text(truth.shape()), report.summary(),
                      report.result.unmasked.resolution().interpolated * kMapPixel, known,
                      duration_text(seconds), demo_files_text(job)));
}

}  // namespace wavefold::workflows
