#include <cmath>
#include <numbers>
#include <random>

#include "deconvolution/kernel.hpp"
#include "io/formats.hpp"
#include "wavefold/deconvolve.hpp"
#include "workflows/demo.hpp"

namespace wavefold::workflows {
namespace {

constexpr engine::Extent kSize{.z = 48, .y = 192, .x = 192};
constexpr std::array kVoxelSize{0.2, 0.08, 0.08};
constexpr psf::Optics kOptics{.wavelength = 0.52, .na = 1.2, .immersion_index = 1.33};

/// A cell of sorts: a nucleus's envelope, filaments that run out from it, and vesicles. Lengths are in um.
class Specimen {
 public:
  Specimen() {
    std::fill_n(voxels_.data(), voxels_.size(), 20.0F);
    add_shell({4.8, 7.4, 7.9}, 2.4, 30);
    for (int i = 0; i < 14; ++i) add_filament(2 * std::numbers::pi * (i + uniform(0, 0.8)) / 14);
    for (int i = 0; i < 16; ++i)
      add_shell({uniform(2.5, 7), uniform(1, 14), uniform(1, 14)}, uniform(0.25, 0.5), 150);
    for (int i = 0; i < 30; ++i)
      add_spot({uniform(2.5, 7), uniform(1, 14), uniform(1, 14)}, uniform(2000, 4000));
  }

  [[nodiscard]] const Array& voxels() const { return voxels_; }

  /// Counts photons.
  void add_noise(const Array& image) {
    std::transform(image.data(), image.data() + image.size(), image.data(),
                   [&](float mean) { return static_cast<float>(std::poisson_distribution(mean)(random_)); });
  }

 private:
  using Point = engine::PerAxis<double>;

  double uniform(double low, double high) { return std::uniform_real_distribution(low, high)(random_); }

  void add_spot(Point at, double peak) {
    constexpr Point kSigma{.z = 0.24, .y = 0.09, .x = 0.09};
    constexpr Point kVoxel{kVoxelSize[0], kVoxelSize[1], kVoxelSize[2]};
    const auto first = per_axis(
        [](double position, double size) { return static_cast<int>(position / size) - 3; }, at, kVoxel);
    deconvolution::for_each_index({8, 8, 8}, [&](int k, int j, int i) {
      const engine::Extent voxel{first.z + k, first.y + j, first.x + i};
      if (std::min({voxel.z, voxel.y, voxel.x, kSize.z - 1 - voxel.z, kSize.y - 1 - voxel.y,
                    kSize.x - 1 - voxel.x}) < 0)
        return;
      const auto [z, y, x] = per_axis(
          [](int index, double size, double center, double sigma) { return (index * size - center) / sigma; },
          voxel, kVoxel, at, kSigma);
      voxels_.data()[(voxel.z * kSize.y + voxel.y) * kSize.x + voxel.x] +=
          static_cast<float>(peak * std::exp(-(z * z + y * y + x * x) / 2));
    });
  }

  /// Spots spread evenly over a sphere, along a Fibonacci spiral.
  void add_shell(Point center, double radius, double brightness) {
    const int count = static_cast<int>(1500 * radius * radius);
    for (int i = 0; i < count; ++i) {
      const double height = 1 - (2 * i + 1.0) / count;
      const double across = radius * std::sqrt(1 - height * height);
      const double angle = 2 * std::numbers::pi * std::numbers::phi * i;
      add_spot({center.z + radius * height, center.y + across * std::sin(angle),
                center.x + across * std::cos(angle)},
               brightness * (radius < 1 ? 1 : 2));
    }
  }

  void add_filament(double heading) {
    Point at{uniform(3, 6.5), 7.4 + 2.5 * std::sin(heading), 7.9 + 2.5 * std::cos(heading)};
    const double bend = uniform(-0.012, 0.012);
    const double climb = uniform(-0.012, 0.012);
    for (int i = 0; i < 160; ++i, heading += bend) {
      at = {at.z + climb, at.y + 0.05 * std::sin(heading), at.x + 0.05 * std::cos(heading)};
      add_spot(at, 450);
    }
  }

  std::mt19937 random_{7};  // NOLINT(bugprone-random-generator-seed): the same specimen every time
  Array voxels_{engine::shape_of(kSize, 3)};
};

/// |image - truth| / |truth|.
double relative_error(const Array& image, const Array& truth) {
  double error = 0;
  double norm = 0;
  for (std::int64_t i = 0, size = truth.size(); i < size; ++i) {
    error += std::pow(image.data()[i] - truth.data()[i], 2);
    norm += std::pow(truth.data()[i], 2);
  }
  return std::sqrt(error / norm);
}

std::vector<io::Writer> start_files(Job& job, const std::vector<std::pair<std::string, Shape>>& images) {
  start_demo(job, "before-after.svg");
  std::vector<io::Writer> files;
  files.reserve(images.size());
  for (const auto& [name, shape] : images) {
    files.push_back(job.start_image(job.output / formatted("{}{}", name, io::has_tiff() ? ".tif" : ".npy"),
                                    {.shape = shape, .axes = "ZYX", .voxel_size = kVoxelSize}));
  }
  return files;
}

}  // namespace

Report deconvolve_demo(Job& job) {
  const Array psf = psf::gibson_lanni(
      kOptics, {.voxel_size = {kVoxelSize.begin(), kVoxelSize.end()}, .shape = {41, 65, 65}});
  const Shape shape = engine::shape_of(kSize, 3);
  Deconvolver plan(shape, psf, {}, job.execution);
  std::vector<io::Writer> files =
      start_files(job, {{"truth", shape}, {"psf", psf.shape()}, {"blurred", shape}, {"deconvolved", shape}});

  Specimen specimen;
  const Array& truth = specimen.voxels();
  const Array blurred = wavefold::convolve(truth, psf, {}, job.execution);
  specimen.add_noise(blurred);
  const Array result(shape);
  const auto start = Clock::now();
  const int iterations = plan.run(blurred, result, job.progress("deconvolving")).iterations;
  const double seconds = seconds_since(start);

  auto file = files.begin();
  for (const Array& image : {truth, psf, blurred, result}) file++->write({}, image);
  for (io::Writer& one : files) one.commit();
  const double before = relative_error(blurred, truth);
  const double after = relative_error(result, truth);
  const auto with_error = [](std::string_view label, double error) {
    return formatted("{} (error {:.2g})", label, error);
  };
  job.plot({.title = "A synthetic cell under a widefield microscope",
            .rows = {{{with_error("Blurred", before), Projection(blurred), kVoxelSize},
                      {with_error("Deconvolved", after), Projection(result), kVoxelSize},
                      {"Truth", Projection(truth), kVoxelSize}}}});

  Json report{{"output", job.output.string()}, {"shape", shape},       {"iterations", iterations},
              {"error_before", before},        {"error_after", after}, {"seconds", seconds}};
  report.update(json_of(plan.info()));
  return job.finish(
      report,
      formatted(
          "A synthetic cell of {} voxels was blurred, given noise, and deconvolved.\nerror    {:.2g} before, "
          "{:.2g} after (relative L2, against the truth)\ntime     {} for {} iterations on {} ({}){}",
          shape_text(shape), before, after, duration_text(seconds), iterations, plan.info().device.name(),
          plan.info().path, demo_files_text(job)));
}

}  // namespace wavefold::workflows
