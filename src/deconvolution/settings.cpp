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
  require(std::isfinite(options.saturation.value_or(0)), "`saturation` must be finite");
  const std::vector<double>& planes = options.psf_planes;
  require(planes.empty() || (axes == 3 && matched),
          "`psf_planes` needs a volume, and the matched back projector");
  require(std::ranges::all_of(planes, [](double plane) { return std::isfinite(plane); }) &&
              std::ranges::adjacent_find(planes, std::greater_equal{}) == planes.end(),
          "`psf_planes` must be finite and rise");
  if (!options.iterations && (options.tolerance > 0 || !matched))
    options.iterations = options.tolerance > 0 ? 250 : 5;
  if (options.acceleration == Acceleration::automatic) {
    options.acceleration = matched ? Acceleration::heavy_ball : Acceleration::none;
  }
  if (options.start == Start::automatic) options.start = matched ? Start::flat : Start::image;
  return options;
}

Problem::Problem(std::vector<Kernel> unit_psfs, DeconvolveOptions options)
    : psfs(std::move(unit_psfs)), settled(std::move(options)), kernels(psfs) {
  settled.mask.reset();
  if (settled.back_projector != BackProjector::matched)
    kernels.emplace_back(psf::wiener_butterworth(psf().to_array(3), settled.wiener_butterworth),
                         "the back projector");
}

void require_mask_shape(const Shape& mask, const Shape& image) {
  require(mask == image, "`mask` has shape {}, but the image has {}", shape_text(mask), shape_text(image));
}

namespace {

/// Those along the leading axis, if there are `psf_planes`.
std::vector<ArrayView> each_psf(const ArrayView& psf, const std::vector<double>& planes) {
  if (planes.empty()) return {psf};
  require(psf.shape.size() == 4 && psf.shape[0] == std::ssize(planes),
          "`psf_planes` has {}, so the PSF needs a leading axis with as many PSFs, but its shape is {}",
          counted(std::ssize(planes), "plane"), shape_text(psf.shape));
  std::vector<ArrayView> psfs;
  Box one = Box::whole(psf.shape);
  for (one.shape[0] = 1; one.origin[0] < psf.shape[0]; ++one.origin[0]) {
    ArrayView& view = psfs.emplace_back(psf.part(one));
    view.shape.erase(view.shape.begin());
    view.strides.erase(view.strides.begin());
  }
  return psfs;
}

}  // namespace

Problem checked_problem(const Shape& shape, const ArrayView& psf, const DeconvolveOptions& options,
                        const WarningCallback& warning) {
  checked_extent(shape, "the image");
  if (options.mask) require_mask_shape(options.mask->shape, shape);
  const std::size_t axes = shape.size();
  const DeconvolveOptions settled = settle(options, axes);
  std::vector<Kernel> psfs;
  bool is_prepared = false;
  engine::Extent largest{};
  for (const ArrayView& one : each_psf(psf, options.psf_planes)) {
    require_same_axes(shape, one.shape, "the PSF");
    const psf::Usable usable = psf::usable(one, options.prepare_psf, {}, warning);
    is_prepared = is_prepared || usable.changes.is_prepared;
    largest = per_axis([](int a, int b) { return std::max(a, b); }, largest,
                       psfs.emplace_back(unit_psf(usable.taps)).extent);
  }
  for (Kernel& one : psfs) one = one.extent == largest ? std::move(one) : one.resized(largest);
  Problem problem(std::move(psfs), settled);
  problem.is_prepared = is_prepared;
  const Kernel& kernel = problem.psf();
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
