#include "deconvolution/psf_models.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/parallel.hpp"
#include "core/text.hpp"
#include "deconvolution/checks.hpp"
#include "engine/lengths.hpp"

namespace wavefold::psf {

using namespace deconvolution;
using engine::Extent;
using engine::PerAxis;

void check(const Optics& optics, const Sampling& sampling) {
  const auto require_positive = [](double value, std::string_view name) {
    require(std::isfinite(value) && value > 0, "{} must be positive and finite, not {}", name, value);
  };
  require_positive(optics.wavelength, "the wavelength");
  require_positive(optics.na, "the NA");
  require_positive(optics.immersion_index, "the immersion index");
  require_positive(optics.sample_index.value_or(1), "the sample index");
  require(std::isfinite(optics.depth) && optics.depth >= 0, "the depth must be at least 0, not {}",
          optics.depth);
  require(optics.na <= optics.immersion_index, "the NA ({}) cannot exceed the immersion index ({})",
          optics.na, optics.immersion_index);
  const std::size_t axes = sampling.voxel_size.size();
  require(axes == 2 || axes == 3, "the voxel size must be (z, y, x) or (y, x), not {} values", axes);
  require_lengths(sampling.voxel_size, axes, "the voxel size");
  require(sampling.oversample >= 0 && sampling.oversample <= 101, "oversample must be from 1 to 101, not {}",
          sampling.oversample);
  const double pixel = sampling.voxel_size.back() * optics.na / optics.wavelength;
  require(pixel > 2e-3 && pixel < 100, "a pixel of {} and a wavelength of {} cannot be in the same unit",
          sampling.voxel_size.back(), optics.wavelength);
}

Extent choose_extent(const Shape& given, const std::vector<double>& radii, const Shape& image) {
  for (const Shape* shape : {&given, &image}) {
    require(shape->empty() || shape->size() == radii.size(), "the shape {} must have {} axes",
            shape_text(*shape), radii.size());
  }
  Shape shape = given;
  for (std::size_t axis = 0; given.empty() && axis < radii.size(); ++axis) {
    const auto limit = static_cast<double>(image.empty() ? engine::kLongestAxis : image[axis] - 1);
    shape.push_back(2 * std::llround(std::min(std::ceil(radii[axis]), limit)) + 1);
  }
  return checked_extent(shape, "the PSF");
}

std::vector<double> in_voxels(double axial, double lateral, const std::vector<double>& voxel_size) {
  std::vector<double> lengths(voxel_size.size(), lateral);
  if (lengths.size() == 3) lengths[0] = axial;
  std::ranges::transform(lengths, voxel_size, lengths.begin(), std::divides{});
  return lengths;
}

namespace {

PerAxis<double> with_three_axes(std::vector<double> values) {
  values.insert(values.begin(), 3 - values.size(), 1.0);
  return {values[0], values[1], values[2]};
}

/// Adds the cubic interpolation of a table's rows at `at` to `sums`. The table is even about row 0.
void add_interpolated(const std::vector<double>& table, double at, std::vector<double>& sums) {
  const auto row = static_cast<std::int64_t>(at);
  const double t = at - static_cast<double>(row);
  const std::array weights{-t * (t - 1) * (t - 2) / 6, (t + 1) * (t - 1) * (t - 2) / 2,
                           -(t + 1) * t * (t - 2) / 2, (t + 1) * t * (t - 1) / 6};
  for (int tap = 0; tap < 4; ++tap) {
    const double* values = &table[std::abs(row + tap - 1) * sums.size()];
    for (std::size_t z = 0; z < sums.size(); ++z) sums[z] += weights[tap] * values[z];
  }
}

void require_matched(const Optics& optics, std::string_view model) {
  require(optics.depth == 0 && optics.sample_index.value_or(optics.immersion_index) == optics.immersion_index,
          "the {} model has no sample index or depth; use Gibson-Lanni", model);
}

Array sample_gaussian(const std::vector<double>& sigma, const Shape& shape, const Shape& image_shape) {
  require_lengths(sigma, sigma.size(), "sigma");
  std::vector<double> radii = sigma;
  for (double& radius : radii) radius *= 4;
  Kernel psf(choose_extent(shape, radii, image_shape));
  const auto profiles = per_axis(
      [](int size, double width) {
        const int center = size / 2;
        std::vector<double> profile(size);
        for (int i = 0; i < size; ++i) profile[i] = std::exp(-0.5 * std::pow((i - center) / width, 2));
        return profile;
      },
      psf.extent, with_three_axes(sigma));
  for_each_index(psf.extent,
                 [&](int z, int y, int x) { psf(z, y, x) = profiles.z[z] * profiles.y[y] * profiles.x[x]; });
  psf.normalize("the PSF");
  return psf.to_array(sigma.size());
}

}  // namespace

Kernel widefield(const Optics& optics, const Sampling& sampling, Defocus defocus, int threads) {
  check(optics, sampling);
  threads = resolve_threads(threads);
  // Every plane of a widefield PSF holds the same light, so no size holds it all. This one follows the cone
  // of light until it is too faint to be more than a background.
  const double lateral_unit = optics.wavelength / optics.na;
  const std::size_t axes = sampling.voxel_size.size();
  Kernel psf(choose_extent(
      sampling.shape,
      in_voxels(16 * axial_unit(optics), (axes == 3 ? 18 : 10) * lateral_unit, sampling.voxel_size),
      sampling.image_shape));
  const PerAxis<double> voxel = with_three_axes(sampling.voxel_size);
  const auto center = per_axis([](int size) { return size / 2; }, psf.extent);
  const double radius = std::hypot((center.y + 0.5) * voxel.y, (center.x + 0.5) * voxel.x);
  const Pupil pupil(optics, defocus, radius, center.z * voxel.z);

  const double focus = sampling.recenter ? pupil.focus() : 0;
  std::vector<double> planes(psf.extent.z);
  for (int z = 0; z < psf.extent.z; ++z)
    planes[z] = focus + (z - center.z) * (optics.coverslip == Coverslip::first ? -voxel.z : voxel.z);
  const double step = lateral_unit / 64;  // cubic interpolation is then good to about 1e-6
  const auto table = pupil.intensities(static_cast<std::int64_t>(radius / step) + 4, step, planes, threads);

  const int by_pixel = static_cast<int>(8 * std::max(voxel.y, voxel.x) / lateral_unit) | 1;
  const int samples = sampling.oversample > 0 ? sampling.oversample : std::clamp(by_pixel, 5, 101);
  const auto offset = [&](int sample) { return (sample + 0.5) / samples - 0.5; };
  parallel_for(center.y + 1, threads, [&](std::int64_t row, int /*worker*/) {
    const int dy = static_cast<int>(row);
    for (int dx = 0; dx <= center.x; ++dx) {
      std::vector<double> pixel(psf.extent.z);
      for_each_index({1, samples, samples}, [&](int /*z*/, int i, int j) {
        add_interpolated(table, std::hypot((dy + offset(i)) * voxel.y, (dx + offset(j)) * voxel.x) / step,
                         pixel);
      });
      for_each_index({psf.extent.z, 2, 2}, [&](int z, int below, int right) {
        const int y = center.y + (below == 1 ? dy : -dy);
        const int x = center.x + (right == 1 ? dx : -dx);
        if (y < psf.extent.y && x < psf.extent.x) psf(z, y, x) = std::max(0.0, pixel[z]);
      });
    }
  });
  psf.normalize("the PSF");
  return psf;
}

Array gibson_lanni(const Optics& optics, const Sampling& sampling, int threads) {
  return widefield(optics, sampling, Defocus::exact, threads).to_array(sampling.voxel_size.size());
}

double focus_travel(const Optics& optics) {
  return optics.depth - Pupil(optics, Defocus::exact, 0, 0).focus();
}

Array born_wolf(const Optics& optics, const Sampling& sampling, int threads) {
  require_matched(optics, "Born-Wolf");
  return widefield(optics, sampling, Defocus::paraxial, threads).to_array(sampling.voxel_size.size());
}

Array gaussian(const Optics& optics, const Sampling& sampling) {
  require_matched(optics, "Gaussian");
  check(optics, sampling);
  const auto sigma =
      in_voxels(0.75 * axial_unit(optics), 0.21 * optics.wavelength / optics.na, sampling.voxel_size);
  return sample_gaussian(sigma, sampling.shape, sampling.image_shape);
}

Array gaussian(const std::vector<double>& sigma, const Shape& shape) {
  return sample_gaussian(sigma, shape, {});
}

}  // namespace wavefold::psf
