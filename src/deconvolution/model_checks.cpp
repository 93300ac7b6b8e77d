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

/// The variance that white noise has after binning and smoothing, from the checkerboard in each 2 by 2
/// pixels.
double smoothed_noise_variance(const Kernel& image) {
  constexpr double kLeftBySmoothing = 0.0224;  // the squares of a unit Gaussian's taps
  double squares = 0;
  double count = 0;
  for_each_index({image.extent.z, image.extent.y / 2, image.extent.x / 2}, [&](int z, int y, int x) {
    const double checker = (image(z, 2 * y, 2 * x) - image(z, 2 * y, 2 * x + 1) - image(z, 2 * y + 1, 2 * x) +
                            image(z, 2 * y + 1, 2 * x + 1)) /
                           4;
    squares += std::isnan(checker) ? 0 : checker * checker;
    ++count;
  });
  return kLeftBySmoothing * squares / count;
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
    noise_ = smoothed_noise_variance(fine) * static_cast<double>(values_.taps.size());
    // The darkest level stands for the camera's offset, which would pass for haze. It is subtracted, as a
    // large background slows the iteration.
    double darkest = INFINITY;
    for (const double level : binned(smoothed(fine, 1)).taps) darkest = std::fmin(darkest, level);
    const double offset = std::max(background + levels.lift, std::isinf(darkest) ? 0 : darkest);
    double sum = 0;
    for (double& value : values_.taps) {
      value = std::max(value - offset, 0.0);
      sum += std::isnan(value) ? 0 : value;
    }
    image_ = values_.to_array(3);
    seen_ = smoothed_where_measured(image_);
    data_ = {.image = image_,
             .levels = Levels{.mean = sum / static_cast<double>(image_.size()), .peak = levels.peak - offset},
             .marks = Array(image_.shape(), DType::uint8),
             .has_gaps = true};
    std::ranges::transform(values_.taps, data_.marks.data<VoxelMark>(), [](double value) {
      return std::isnan(value) ? VoxelMark::empty : VoxelMark::measured;
    });
  }

  [[nodiscard]] const Shape& shape() const { return image_.shape(); }

  /// The unexplained share of the smoothed image, with a free gain for each plane for flicker and bleaching.
  [[nodiscard]] double misfit(const Array& psf, int iterations, const blocks::Resources& resources) const {
    const Problem problem({unit_psf(psf)}, settle({}, 3));
    RichardsonLucy fit(values_.extent, problem, true);
    fit.allocate(resources.best_config(), problem, "checking the PSF's model");
    fit.load(data_);
    const Array model(shape());
    fit.fit_model(iterations, model);

    const Kernel explained = smoothed_where_measured(model);
    const std::int64_t plane = shape()[1] * shape()[2];
    double residual = 0;
    for (std::int64_t first = 0; first < model.size(); first += plane) {
      const std::span own(&seen_.taps[first], plane);
      const std::span other(&explained.taps[first], plane);
      residual += dot(own, own) - std::pow(dot(own, other), 2) / std::max(dot(other, other), 1e-300);
    }
    return share_of(residual);
  }

  /// The misfit of a model that explains all but the noise.
  [[nodiscard]] double noise_share() const { return share_of(noise_); }

 private:
  static double dot(std::span<const double> a, std::span<const double> b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  }

  /// Of the smoothed image about its planes' means.
  [[nodiscard]] double share_of(double squares) const {
    const std::int64_t plane = shape()[1] * shape()[2];
    double contrast = 0;
    for (std::int64_t first = 0; first < image_.size(); first += plane) {
      const std::span own(&seen_.taps[first], plane);
      contrast +=
          dot(own, own) - std::pow(std::reduce(own.begin(), own.end()), 2) / static_cast<double>(plane);
    }
    return contrast > 0 ? std::sqrt(std::max(squares, 0.0) / contrast) : 0;
  }

  [[nodiscard]] Kernel smoothed_where_measured(const Array& image) const {
    Kernel kept(values_.extent);
    for (std::size_t i = 0; i < kept.taps.size(); ++i)
      kept.taps[i] = std::isnan(values_.taps[i]) ? 0 : image.data()[i];
    return smoothed(kept, 1);
  }

  Kernel values_{{1, 1, 1}};
  Kernel seen_{{1, 1, 1}};
  double noise_ = 0;
  Array image_;
  Measurement data_;
};

}  // namespace

bool contradicts_widefield(const Sample& sample, psf::Optics optics, std::vector<double> voxel_size,
                           double background, const blocks::Resources& resources) {
  constexpr double kLargestMisfit = 0.24;
  constexpr int kLeastSide = 8;  // fewer planes do not show the haze
  if (const Extent extent = sample.extent(); std::min({extent.z, extent.y, extent.x}) < kLeastSide)
    return false;
  const CoarseFit fit(sample.bricks.back().values, sample.levels, background);
  optics = {.wavelength = optics.wavelength, .na = optics.na, .immersion_index = optics.immersion_index};
  voxel_size[1] *= 2;
  voxel_size[2] *= 2;
  const Array widefield =
      psf::gibson_lanni(optics, {.voxel_size = voxel_size, .image_shape = fit.shape()}, resources.threads());
  if (fit.misfit(widefield, kRound, resources) < kLargestMisfit) return false;
  const double misfit = fit.misfit(widefield, 3 * kRound, resources);
  // A narrow PSF can fit noise too, so the misfit must be the specimen's.
  if (misfit < kLargestMisfit || 1.5 * fit.noise_share() > std::min(misfit, 1.0)) return false;
  const Array confocal =
      psf::confocal(optics, {}, {.voxel_size = voxel_size, .shape = {13, 9, 9}}, resources.threads());
  return misfit > 4 * fit.misfit(confocal, kRound, resources);
}

}  // namespace wavefold::deconvolution
