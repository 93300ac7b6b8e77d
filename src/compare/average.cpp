#include "compare/filter.hpp"
#include "compare/poses.hpp"
#include "compare/power_spectrum.hpp"
#include "engine/lengths.hpp"

namespace wavefold::compare {
namespace {

/// All of a spectrum's weights, with the zero frequency at the voxel n / 2.
Array centered_weights(const Array& half, const Shape& shape) {
  const Extent size = extent_of(shape);
  Array all(shape);
  for_each_voxel(size, [&](std::int64_t index, int z, int y, int x) {
    const int sign = x < size.x / 2 ? -1 : 1;
    const std::int64_t row =
        std::int64_t{wrap(sign * (z - size.z / 2), size.z)} * size.y + wrap(sign * (y - size.y / 2), size.y);
    all.data()[index] = half.data()[row * (size.x / 2 + 1) + sign * (x - size.x / 2)];
  });
  return all;
}

class Averager {
 public:
  Averager(const Particles& particles, const AverageOptions& options, const Execution& execution)
      : options_(options), processor_(execution, particles.device), shape_(particles.shape) {
    const Array measured =
        weights_of({.tilt_range = options.filter.tilt_range, .weight = options.filter.weight}, shape_);
    weights_ = processor_.bordered(processor_.floats(centered_weights(magnitudes_of(measured), shape_)).get(),
                                   size_);
    const std::span all(measured.data(), measured.size());
    if (std::ranges::min(all) >= 0) return;
    for (float& weight : all) weight = (weight < 0 ? -1 : 1) / static_cast<float>(one_.voxels());
    signs_ = processor_.floats(measured);
  }

  void add(const ArrayView& particle, const std::string& name, const Pose& pose) {
    require_same_shape(particle.shape, name, shape_, "the first");
    const Scratch<float> spline = spline_of(processor_.bring(particle), name);
    for (const Matrix& element : group_) {
      const Matrix rotation = product(pose.rotation, element);
      const Pose on_grid{
          .rotation = rotation,
          .shift = {pose.shift[0] + kMargin, pose.shift[1] + kMargin, pose.shift[2] + kMargin}};
      processor_.queue().each(
          one_, AddSpline{sum_.get(), size_, spline.get(), grid_, pullback_of(on_grid.inverse(), size_)});
      processor_.queue().each(
          one_.half(), AddCoverage{coverage_.get(), {weights_.get(), size_}, between_spectra(rotation)});
    }
    ++count_;
  }

  Array result(Device home) {
    const Scratch<Bin> spectrum = processor_.spectrum(processor_.of(sum_.get(), size_));
    processor_.queue().each(
        one_.half(), Compensate{spectrum.get(), coverage_.get(), Frequencies::per_voxel(size_),
                                static_cast<float>(options_.floor), 1 / static_cast<float>(one_.voxels())});
    processor_.queue().inverse(one_, spectrum.get(), sum_.get());
    return processor_.result(
        processor_.floats(processor_.of(sum_.get(), size_), {.level = -backgrounds_ / count_}).get(), shape_,
        home);
  }

 private:
  static constexpr int kMargin = 6;  // over which a spline's ringing dies away

  /// The background is taken out, so that the corners that a rotation leaves empty do not show.
  Scratch<float> spline_of(const Resident& particle, const std::string& name) {
    const double mean = processor_.finite_moments(particle, name).mean_a();
    const double background = mean + processor_.background(processor_.floats(particle, {.level = mean}).get(),
                                                           sphere_.get(), size_);
    backgrounds_ += background;
    const Scratch<float> voxels = processor_.floats(particle, {.level = background});
    if (signs_) {
      const Scratch<Bin> own = processor_.spectrum(processor_.of(voxels.get(), size_));
      processor_.queue().each(one_.half(), Weigh{own.get(), signs_.get()});
      processor_.queue().inverse(one_, own.get(), voxels.get());
    }
    Scratch<float> padded = processor_.cut(voxels.get(), size_, {-kMargin, -kMargin, -kMargin}, grid_);
    const Batch batch{1, grid_};
    const Scratch<Bin> spectrum = processor_.spectrum(processor_.of(padded.get(), grid_));
    processor_.queue().each(batch.half(),
                            SplinePrefilter{spectrum.get(), grid_, 1 / static_cast<float>(batch.voxels())});
    processor_.queue().inverse(batch, spectrum.get(), padded.get());
    return padded;
  }

  /// From the average's indices k to the particle's R k, where each axis has its own frequency step.
  [[nodiscard]] Pullback between_spectra(Matrix rotation) const {
    const Vector lengths{1.0 * size_.x, 1.0 * size_.y, 1.0 * size_.z};
    for (int i = 0; i < 3; ++i) {
      for (int j = 0; j < 3; ++j) rotation[i][j] *= lengths[i] / lengths[j];
    }
    return pullback_of({.rotation = transposed(rotation)}, size_);
  }

  const AverageOptions& options_;
  std::vector<Matrix> group_ = symmetry_group(options_.symmetry);
  VolumeProcessor processor_;
  Shape shape_;
  Extent size_ = extent_of(shape_);
  Batch one_{1, size_};
  Extent grid_ = per_axis([](int length) { return engine::fast_length(length + 2 * kMargin); }, size_);
  Scratch<float> sphere_ = processor_.floats(filling_sphere(shape_));
  Scratch<float> weights_;
  Scratch<float> signs_;  ///< Over the number of voxels, if a weight is negative.
  Scratch<float> sum_ = processor_.zeros(one_);
  Scratch<float> coverage_ = processor_.zeros(one_.half());
  double backgrounds_ = 0;
  int count_ = 0;
};

}  // namespace

Array average(const Particles& particles, const std::vector<Pose>& poses, const AverageOptions& options,
              const Execution& execution, const ProgressCallback& progress) {
  require_image(particles.shape, "a particle");
  require_one_each(particles, std::ssize(poses), "pose");
  require(options.floor > 0, "the floor must be positive, not {}", options.floor);
  std::ranges::for_each(poses, require_pose);
  check_tilts(particles, options.filter, execution);
  Averager averager(particles, options, execution);
  for (int index = 0; index < particles.count; ++index) {
    Array storage;
    averager.add(particles.read(index, storage), formatted("particle {}", index + 1), poses[index]);
    if (progress) progress(index + 1, static_cast<int>(particles.count));
  }
  const Array mean = averager.result(particles.device);
  return options.filter.band ? filtered(mean, {.band = options.filter.band}, execution) : mean;
}

}  // namespace wavefold::compare
