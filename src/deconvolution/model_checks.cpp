#include "deconvolution/model_checks.hpp"

#include "deconvolution/kernel_filters.hpp"
#include "deconvolution/richardson_lucy.hpp"

namespace wavefold::deconvolution {
namespace {

constexpr int kRound = 20;  // iterations

/// The means of 2 by 2 pixels.
Kernel binned(const Kernel& image) {
  Kernel result({image.extent.z, image.extent.y / 2, image.extent.x / 2});
  for_each_index({result.extent.z, 2 * result.extent.y, 2 * result.extent.x},
                 [&](int z, int y, int x) { result(z, y / 2, x / 2) += image(z, y, x) / 4; });
  return result;
}

/// A brick with larger pixels, which PSFs are fitted to.
class CoarseFit {
 public:
  CoarseFit(const Array& brick, const Levels& levels, double background) {
    Kernel fine(engine::extent_of(brick.shape()));
    std::transform(brick.data(), brick.data() + brick.size(), fine.taps.begin(), [&](float value) {
      return value < levels.ceiling ? std::max(value + levels.lift, 0.0) : NAN;
    });
    values_ = binned(fine);
    // The darkest level stands for the camera's offset, which would pass for haze.
    double darkest = INFINITY;
    for (const double level : binned(smoothed(fine, 1)).taps) darkest = std::fmin(darkest, level);
    options_.background = std::max(background + levels.lift, std::isinf(darkest) ? 0 : darkest);
    image_ = values_.to_array(3);
    data_ = {.image = image_,
             .levels = Levels{.mean = levels.mean, .peak = levels.peak},
             .marks = Array(image_.shape(), DType::uint8),
             .has_gaps = true};
    std::ranges::transform(values_.taps, data_.marks.data<VoxelMark>(), [](double value) {
      return std::isnan(value) ? VoxelMark::empty : VoxelMark::measured;
    });
  }

  [[nodiscard]] const Shape& shape() const { return image_.shape(); }

  /// The unexplained share of the smoothed image, with a free gain for each plane for flicker and bleaching.
  [[nodiscard]] double misfit(const Array& psf, int iterations, const blocks::Resources& resources) const {
    const Problem problem({unit_psf(psf)}, settle(options_, 3));
    RichardsonLucy fit(values_.extent, problem, true);
    fit.allocate(resources.best_config(), problem, "checking the PSF's model");
    fit.load(data_);
    const Array model(shape());
    fit.fit_model(iterations, model);

    const Kernel seen = smoothed_where_measured(image_);
    const Kernel explained = smoothed_where_measured(model);
    const std::int64_t plane = shape()[1] * shape()[2];
    double residual = 0;
    double contrast = 0;
    for (std::int64_t first = 0; first < model.size(); first += plane) {
      const std::span own(&seen.taps[first], plane);
      const std::span other(&explained.taps[first], plane);
      const auto dot = [](auto a, auto b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); };
      residual += dot(own, own) - std::pow(dot(own, other), 2) / std::max(dot(other, other), 1e-300);
      contrast +=
          dot(own, own) - std::pow(std::reduce(own.begin(), own.end()), 2) / static_cast<double>(plane);
    }
    return contrast > 0 ? std::sqrt(std::max(residual, 0.0) / contrast) : 0;
  }

 private:
  [[nodiscard]] Kernel smoothed_where_measured(const Array& image) const {
    Kernel kept(values_.extent);
    for (std::size_t i = 0; i < kept.taps.size(); ++i)
      kept.taps[i] = std::isnan(values_.taps[i]) ? 0 : image.data()[i];
    return smoothed(kept, 1);
  }

  Kernel values_{{1, 1, 1}};
  Array image_;
  Measurement data_;
  DeconvolveOptions options_;
};

}  // namespace

Haze find_haze(const Sample& sample, psf::Optics optics, std::vector<double> voxel_size, double background,
               const blocks::Resources& resources) {
  constexpr double kLargestMisfit = 0.24;
  constexpr int kLeastSide = 8;  // fewer planes do not show the haze
  if (const Extent extent = sample.extent(); std::min({extent.z, extent.y, extent.x}) < kLeastSide)
    return Haze::present;
  const CoarseFit fit(sample.bricks.back().values, sample.levels, background);
  optics = {.wavelength = optics.wavelength, .na = optics.na, .immersion_index = optics.immersion_index};
  voxel_size[1] *= 2;
  voxel_size[2] *= 2;
  const Array widefield =
      psf::gibson_lanni(optics, {.voxel_size = voxel_size, .image_shape = fit.shape()}, resources.threads());
  if (fit.misfit(widefield, kRound, resources) < kLargestMisfit) return Haze::present;
  const double misfit = fit.misfit(widefield, 3 * kRound, resources);
  if (misfit < kLargestMisfit) return Haze::present;
  // Noise alone fits neither model.
  const Array confocal =
      psf::confocal(optics, {}, {.voxel_size = voxel_size, .shape = {13, 9, 9}}, resources.threads());
  const double ratio = misfit / fit.misfit(confocal, kRound, resources);
  if (ratio > 8) return Haze::absent;
  return ratio > 2.5 ? Haze::doubtful : Haze::present;
}

}  // namespace wavefold::deconvolution
