#include <algorithm>
#include <array>
#include <cmath>

#include "core/text.hpp"
#include "deconvolution/checks.hpp"
#include "deconvolution/kernel.hpp"
#include "wavefold/psf.hpp"

namespace wavefold::psf {
namespace {

using namespace deconvolution;
using Axis = int engine::Extent::*;

double median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return values.size() % 2 == 1 ? *middle : (*middle + *std::max_element(values.begin(), middle)) / 2;
}

/// `size` samples along one axis, `step` voxels apart and centred on `peak`. The weights are a tent as wide
/// as the coarser spacing: linear interpolation when refining, an average when coarsening.
Kernel resample(const Kernel& source, Axis axis, int peak, int size, double step) {
  engine::Extent extent = source.extent;
  extent.*axis = size;
  Kernel result(extent);
  const int center = size / 2;
  const double reach = std::max(1.0, step);
  for_each_index(extent, [&](int z, int y, int x) {
    engine::Extent from{z, y, x};
    const double at = peak + (from.*axis - center) * step;
    double sum = 0;
    double weights = 0;
    for (int i = static_cast<int>(std::ceil(at - reach)); i < at + reach; ++i) {
      const double weight = 1 - std::abs(i - at) / reach;
      from.*axis = i;
      weights += weight;
      if (i >= 0 && i < source.extent.*axis) sum += weight * source(from.z, from.y, from.x);
    }
    result(z, y, x) = sum / weights;
  });
  return result;
}

}  // namespace

Array prepare(const ArrayView& measured, const PrepareOptions& options) {
  Kernel psf(measured, "the measured PSF");
  const std::size_t axes = measured.shape.size();
  const bool resamples = !options.target_voxel_size.empty();
  if (resamples) {
    require_lengths(options.voxel_size, axes, "the measured PSF's voxel size");
    require_lengths(options.target_voxel_size, axes, "the target voxel size");
  }
  if (!options.shape.empty()) {
    checked_extent(options.shape, "the prepared PSF");
    require(options.shape.size() == axes, "the shape {} must have {} axes", shape_text(options.shape), axes);
  }
  const double background = options.background ? *options.background : median(psf.taps);
  const double brightest = std::ranges::max(psf.taps);
  require(std::isfinite(background) && brightest > background,
          "nothing in the measured PSF (at most {}) is above its background of {}", brightest, background);
  for (double& tap : psf.taps) tap = std::max(0.0, tap - background);

  const auto peak = psf.peak();
  constexpr std::array<Axis, 3> kAxes{&engine::Extent::z, &engine::Extent::y, &engine::Extent::x};
  for (std::size_t i = 0; i < axes; ++i) {
    const Axis axis = kAxes.at(3 - axes + i);
    const double step = resamples ? options.target_voxel_size[i] / options.voxel_size[i] : 1;
    require(step > 0.01 && step < 100,
            "the measured PSF's voxel size and the target differ by a factor of {}; check their units", step);
    const int margin = std::min(peak.*axis, psf.extent.*axis - 1 - peak.*axis);
    require(!options.shape.empty() || margin > 0 || psf.extent.*axis < 3,
            "the measured PSF's brightest voxel lies on its edge; crop it to one whole bead");
    const auto size =
        options.shape.empty() ? 2 * static_cast<std::int64_t>(margin / step + 1e-9) + 1 : options.shape[i];
    psf = resample(psf, axis, peak.*axis, static_cast<int>(size), step);
  }
  psf.normalize("the prepared PSF");
  return psf.to_array(axes);
}

}  // namespace wavefold::psf
