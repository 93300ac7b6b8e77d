// The manual's C++ examples, on small inputs with known answers.

#include <cmath>
#include <exception>
#include <iostream>
#include <numeric>
#include <vector>
#include <wavefold/io.hpp>
#include <wavefold/wavefold.hpp>
#include <wavefold/workflows.hpp>

namespace wf = wavefold;

namespace {

wf::Array blob(const wf::Shape& shape) { return wf::psf::gaussian(std::vector(shape.size(), 2.0), shape); }

float center_of(const wf::Array& array) { return array.data()[array.size() / 2]; }

bool deconvolves(const wf::Array& cell) {
  wf::io::Writer writer("cell.tif", {.shape = cell.shape(), .axes = "ZYX", .voxel_size = {0.3, 0.13, 0.13}},
                        true);
  writer.write({}, cell);
  writer.commit();

  const auto file = wf::io::open("cell.tif");
  const wf::Array psf = wf::psf::gibson_lanni({.wavelength = 0.461, .na = 1.45, .immersion_index = 1.512},
                                              {.voxel_size = file->info().volume_voxel_size()});
  const wf::Array sharp =
      wf::deconvolve(file->read(), psf, {.iterations = 25}, {.device = wf::Device::cpu()});
  return center_of(sharp) > center_of(cell);
}

bool runs_a_workflow(const wf::Array& cell, const wf::Array& psf) {
  wf::io::write("psf.tif", *wf::io::open(wf::io::ExternalImage::of(psf)), true);
  const wf::workflows::Report report = wf::workflows::deconvolve(
      "cell.tif",
      {.psf = {"psf.tif"}, .output = "sharp.tif", .method = {.iterations = 10}, .overwrite = true});
  return report.values["iterations"] == 10 && center_of(wf::io::open("sharp.tif")->read()) > center_of(cell);
}

bool convolves_blocks(const wf::Array& image, const wf::Array& kernel) {
  const wf::BlockGrid grid(image.shape(), {128, 256, 256}, kernel.shape());
  const wf::BlockConvolver best(grid, kernel, {}, {});  // on a GPU, if there is one
  const wf::BlockConvolver cpu(grid, kernel, {}, {.device = wf::Device::cpu()});
  const wf::Array out(image.shape());

  best.run(0, image, out);  // one block
  std::vector workers{best.worker(image, out), cpu.worker(image, out)};
  wf::run_pass(grid, workers);  // all of them
  return std::abs(center_of(out) / center_of(wf::convolve(image, kernel)) - 1) < 1e-4;
}

bool matches(const wf::Array& tomogram, const wf::Array& particle) {
  const auto found =
      wf::compare::match_template(tomogram, particle, {.step = 20, .filter = {.tilt_range = {{-60, 60}}}});
  const std::vector<wf::compare::Pick>& picks = found.picks.kept;
  return center_of(found.score) > 0.5 && picks.size() <= 1;
}

bool resolves(const wf::Array& a, const wf::Array& b) {
  const double resolution = wf::compare::postprocess(a, b, {.pixel_size = 1.5}).resolution;
  return resolution < 4;
}

bool reconstructs() {
  std::vector<float> fringes(64 * 64);
  for (int y = 0; y < 64; ++y) {
    for (int x = 0; x < 64; ++x) fringes[y * 64 + x] = 2 + std::cos(1.6F * static_cast<float>(y + x));
  }
  const wf::ArrayView frames(fringes.data(), {64, 64});
  wf::holography::Reconstructor plan(frames, {.optics = {.pitch = {3.45, 3.45}, .wavelength = 0.532}});
  const auto [amplitude, phase, residues] = plan.run(frames);
  return std::abs(amplitude.data()[32 * 64 + 32] - 0.5) < 0.1;
}

}  // namespace

int main() try {
  const wf::Array large = blob({21, 21, 21});
  const wf::Array small = blob({9, 9, 9});
  int failures = 0;
  for (const bool passed : {deconvolves(large), runs_a_workflow(large, small), convolves_blocks(large, small),
                            matches(large, small), resolves(large, large), reconstructs()}) {
    std::cout << (passed ? "passed\n" : "failed\n");
    failures += passed ? 0 : 1;
  }
  return failures;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
