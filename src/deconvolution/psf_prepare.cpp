#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "deconvolution/bead.hpp"
#include "deconvolution/checks.hpp"
#include "deconvolution/kernel_filters.hpp"
#include "wavefold/psf.hpp"

namespace wavefold::psf {
namespace {

using namespace deconvolution;
using engine::PerAxis;

/// The target's voxel size over the measurement's.
PerAxis<double> zoom_of(const PrepareOptions& options, std::size_t axes) {
  std::array<double, 3> zoom{1, 1, 1};
  if (!options.target_voxel_size.empty()) {
    require_lengths(options.voxel_size, axes, "the measured PSF's voxel size");
    require_lengths(options.target_voxel_size, axes, "the target voxel size");
    std::ranges::transform(options.target_voxel_size, options.voxel_size, zoom.end() - axes, std::divides{});
  }
  for (const double step : zoom) {
    require(step > 0.01 && step < 100,
            "the measured PSF's voxel size and the target differ by a factor of {}; check their units", step);
  }
  return {zoom[0], zoom[1], zoom[2]};
}

Array centered(const CenteredPsf& psf, const PrepareOptions& options, std::size_t axes) {
  const PerAxis<double> zoom = zoom_of(options, axes);
  const auto measured_all_round = [](double center, int size, double step) {
    const double margin = std::min(center + 0.5, size - 0.5 - center);
    require(margin >= 1 || size < 3, "the measured PSF's peak lies on its edge; crop it to one whole bead");
    return 2 * static_cast<int>(margin / step + 1e-9) + 1;
  };
  require(options.shape.empty() || options.shape.size() == axes, "the shape {} must have {} axes",
          shape_text(options.shape), axes);
  const engine::Extent size = options.shape.empty()
                                  ? per_axis(measured_all_round, psf.center, psf.taps.extent, zoom)
                                  : checked_extent(options.shape, "the prepared PSF");
  // A wider pixel gathers light over its area, while a plane is a sample.
  auto wider = per_axis([](double step) { return std::sqrt(std::max(step * step - 1, 0.0) / 12); }, zoom);
  wider.z = 0;
  Kernel result = resampled(smoothed(psf.taps, wider), psf.center, zoom, size);
  for (double& tap : result.taps) tap = std::max(tap, 0.0);
  result.normalize("the prepared PSF");
  return result.to_array(axes);
}

}  // namespace

Array prepare(const ArrayView& measured, const PrepareOptions& options) {
  require(std::isfinite(options.background.value_or(0)), "`background` must be finite");
  return centered(cleaned_bead(Kernel(measured, "the measured PSF"), options.background), options,
                  measured.shape.size());
}

Usable usable(const ArrayView& given, std::optional<bool> is_bead, const PrepareOptions& options,
              const WarningCallback& warning) {
  const Kernel kernel(given, "the PSF");
  const std::size_t axes = given.shape.size();
  if (is_bead == false) return {.taps = kernel.to_array(axes)};
  if (is_bead || is_raw_bead(kernel, axes)) {
    Usable result{.taps = prepare(given, options), .changes = {.is_prepared = true, .is_resampled = true}};
    if (!is_bead)
      warn(
          warning,
          "the PSF is a raw bead, so its background, noise and any neighbours are removed and it is centred; "
          "`prepare_psf=False` uses it as it is");
    return result;
  }
  const auto center = other_center(kernel, axes);
  const auto is_near_one =
      per_axis([](double step) { return std::abs(step - 1) < 0.05; }, zoom_of(options, axes));
  const bool resamples = !(is_near_one.z && is_near_one.y && is_near_one.x);
  if (center)
    warn(warning,
         "the PSF has even sizes and is not centred on K/2, so it is moved there; `prepare_psf=False` uses "
         "it as it is");
  if (resamples)
    warn(warning,
         "the PSF's voxel size is not the image's, so it is resampled; `prepare_psf=False` uses it as it is");
  if (!center && !resamples) return {.taps = kernel.to_array(axes)};
  const auto usual = per_axis([](int size) -> double { return size >> 1; }, kernel.extent);
  return {.taps = centered({kernel, center.value_or(usual)}, resamples ? options : PrepareOptions{}, axes),
          .changes = {.is_resampled = true}};
}

}  // namespace wavefold::psf
