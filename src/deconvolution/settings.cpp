#include "deconvolution/settings.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "deconvolution/checks.hpp"

namespace wavefold::deconvolution {

DeconvolveOptions settle(DeconvolveOptions options, std::size_t axes) {
  const auto require_amount = [](double value, std::string_view name) {
    require(std::isfinite(static_cast<float>(value)) && value >= 0,
            "`{}` must be finite and at least 0, not {}", name, value);
  };
  require_amount(options.background, "background");
  require_amount(options.tolerance, "tolerance");
  require_amount(options.total_variation, "total_variation");
  require_amount(options.floor.value_or(0), "floor");
  require(options.iterations.value_or(1) >= 1, "`iterations` must be at least 1, not {}",
          options.iterations.value_or(1));
  require(options.boundary != Boundary::zero && options.boundary != Boundary::one,
          "a deconvolution's boundary is free, mirror or circular, not a constant");
  if (!options.voxel_size.empty()) require_lengths(options.voxel_size, axes, "the voxel size");

  const bool matched = options.back_projector == BackProjector::matched;
  if (!options.iterations) options.iterations = options.tolerance > 0 ? 250 : (matched ? 25 : 5);
  if (options.acceleration == Acceleration::automatic) {
    options.acceleration = matched ? Acceleration::heavy_ball : Acceleration::none;
  }
  if (options.start == Start::automatic) options.start = matched ? Start::flat : Start::image;
  return options;
}

Problem checked_problem(const Shape& shape, const ArrayView& psf, const DeconvolveOptions& options,
                        const WarningCallback& warning) {
  checked_extent(shape, "the image");
  require_same_axes(shape, psf.shape, "the PSF");
  const std::size_t axes = shape.size();
  Problem problem{.psf = unit_psf(psf), .settled = settle(options, axes)};
  const auto& [kernel, settled] = problem;
  const auto offset = per_axis([](int at, int size) { return at - size / 2; }, kernel.peak(), kernel.extent);
  const double center = kernel(kernel.extent.z / 2, kernel.extent.y / 2, kernel.extent.x / 2);
  if (center < 0.5 * std::ranges::max(kernel.taps)) {
    std::string voxels;
    for (const auto part : engine::shape_of(offset, axes))
      voxels += formatted("{}{}", voxels.empty() ? "" : ", ", part);
    warn(warning, formatted("the PSF's peak is ({}) voxels from its centre, which shifts the result; a "
                            "measured PSF should be prepared first",
                            voxels));
  }
  if (settled.back_projector != BackProjector::matched && settled.tolerance == 0 && settled.iterations > 10) {
    warn(warning, "the Wiener-Butterworth projector amplifies noise and can diverge beyond 10 iterations");
  }
  const auto& [alpha, beta, order] = settled.wiener_butterworth;
  if (const psf::WienerButterworthOptions usual; settled.back_projector == BackProjector::matched &&
                                                 (alpha != usual.alpha || beta || order != usual.order)) {
    warn(warning,
         "the Wiener-Butterworth options do nothing without `back_projector=\"wiener_butterworth\"`");
  }
  return problem;
}

void warn_of_background(const DeconvolveOptions& options, double mean, const WarningCallback& warning) {
  if (options.background > 1.05 * mean)
    warn(warning,
         formatted("`background={}` is above the image's mean, so little will be left", options.background));
}

}  // namespace wavefold::deconvolution
