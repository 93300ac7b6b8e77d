#include "compare/averager.hpp"

#include "compare/filter.hpp"
#include "compare/poses.hpp"
#include "compare/power_spectrum.hpp"
#include "compare/tilt_weight.hpp"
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

template <class Change>
Array each_changed(const Array& values, const Change& change) {
  Array changed(values.shape());
  std::transform(values.data(), values.data() + values.size(), changed.data(), change);
  return changed;
}

}  // namespace

MeasuredWeights::MeasuredWeights(const Particles& particles, Filter filter) : particles_(particles) {
  filter.band.reset();
  product_ = common_ = weights_of(filter, particles.shape);
}

const Array& MeasuredWeights::of(std::int64_t index) {
  if (!particles_.weights) return product_;
  Particles::Weights own = particles_.weights(index);
  if (own.values.data() != own_.values.data()) {
    product_ = weights_of({.weight = own.values}, particles_.shape);
    std::transform(product_.data(), product_.data() + product_.size(), common_.data(), product_.data(),
                   std::multiplies{});
  }
  own_ = std::move(own);
  return product_;
}

Averager::Averager(const Particles& particles, const AverageOptions& options, const Execution& execution)
    : particles_(particles),
      group_(symmetry_group(options.symmetry)),
      is_wiener_(particles.weights || weighs_each_tilt(options.filter)),
      floor_(is_wiener_ ? options.floor / 10 : options.floor),
      measured_(particles, options.filter),
      processor_(execution, particles.device),
      grid_(per_axis([](int length) { return engine::fast_length(length + 2 * kMargin); }, size_)),
      sphere_(processor_.floats(filling_sphere(particles.shape))) {
  require(options.floor > 0, "the floor must be positive, not {}", options.floor);
}

void Averager::take_weights(std::int64_t index) {
  const Array& weights = measured_.of(index);
  if (weights.data() == weights_.data()) return;
  weights_ = weights;
  const bool multiplies = is_wiener_ && !measured_.is_premultiplied();
  const Array coverage =
      each_changed(weights, [&](float weight) { return multiplies ? weight * weight : std::abs(weight); });
  coverage_ =
      processor_.bordered(processor_.floats(centered_weights(coverage, particles_.shape)).get(), size_);
  const Array factors =
      each_changed(weights, [&](float weight) { return multiplies ? weight : (weight < 0 ? -1.0F : 1.0F); });
  const bool are_ones = std::count(factors.data(), factors.data() + factors.size(), 1.0F) == factors.size();
  factors_ = are_ones ? nullptr : processor_.floats(factors);
}

// The background is taken out, so that the corners that a rotation leaves empty do not show.
Scratch<float> Averager::spline_of(const Resident& particle, const std::string& name, Sums& sums) const {
  engine::Queue& queue = processor_.queue();
  const double mean = processor_.finite_moments(particle, name).mean_a();
  const double background =
      mean + processor_.background(processor_.floats(particle, {.level = mean}).get(), sphere_.get(), size_);
  sums.backgrounds += background;
  const Scratch<float> voxels = processor_.floats(particle, {.level = background});
  if (factors_) {
    const Scratch<Bin> own = processor_.spectrum(processor_.of(voxels.get(), size_));
    queue.each(one_.half(), Weigh{own.get(), factors_.get(), 1 / static_cast<float>(one_.voxels())});
    queue.inverse(one_, own.get(), voxels.get());
  }
  Scratch<float> padded = processor_.cut(voxels.get(), size_, {-kMargin, -kMargin, -kMargin}, grid_);
  const Batch batch{1, grid_};
  const Scratch<Bin> spectrum = processor_.spectrum(processor_.of(padded.get(), grid_));
  queue.each(batch.half(), SplinePrefilter{spectrum.get(), grid_, 1 / static_cast<float>(batch.voxels())});
  queue.inverse(batch, spectrum.get(), padded.get());
  return padded;
}

// From the average's indices k to the particle's R k, where each axis has its own frequency step.
Pullback Averager::between_spectra(Matrix rotation) const {
  const Vector lengths{1.0 * size_.x, 1.0 * size_.y, 1.0 * size_.z};
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) rotation[i][j] *= lengths[i] / lengths[j];
  }
  return pullback_of({.rotation = transposed(rotation)}, size_);
}

void Averager::add(Sums& sums, std::int64_t index, const Pose& pose) {
  const std::string name = particles_.name(index);
  Array storage;
  const ArrayView particle = particles_.read(index, storage);
  require_same_shape(particle.shape, name, particles_.shape, "the first");
  take_weights(index);
  const Scratch<float> spline = spline_of(processor_.bring(particle), name, sums);
  for (const Matrix& element : group_) {
    const Matrix rotation = product(pose.rotation, element);
    const Pose on_grid{.rotation = rotation,
                       .shift = {pose.shift[0] + kMargin, pose.shift[1] + kMargin, pose.shift[2] + kMargin}};
    processor_.queue().each(
        one_, AddSpline{sums.data.get(), size_, spline.get(), grid_, pullback_of(on_grid.inverse(), size_)});
    processor_.queue().each(
        one_.half(), AddCoverage{sums.coverage.get(), {coverage_.get(), size_}, between_spectra(rotation)});
  }
  ++sums.count;
}

Averager::Sums Averager::without(const Sums& sums, std::int64_t index, const Pose& pose) {
  Sums own = empty();
  add(own, index, pose);
  const auto difference = [&](const Scratch<float>& all, const Scratch<float>& one, Batch batch) {
    Scratch<float> rest = processor_.floats(processor_.of(all.get(), batch.extent));
    processor_.queue().each(batch, AddBox{rest.get(), batch.extent, {}, one.get(), -1});
    return rest;
  };
  return {difference(sums.data, own.data, one_), difference(sums.coverage, own.coverage, one_.half()),
          sums.backgrounds - own.backgrounds, sums.count - 1};
}

Array Averager::mean(const Sums& sums, Device home) const {
  const Scratch<Bin> spectrum = processor_.spectrum(processor_.of(sums.data.get(), size_));
  processor_.queue().each(one_.half(),
                          Compensate{spectrum.get(), sums.coverage.get(), Frequencies::per_voxel(size_),
                                     static_cast<float>(floor_), 1 / static_cast<float>(one_.voxels())});
  const Scratch<float> voxels = processor_.volumes(one_);
  processor_.queue().inverse(one_, spectrum.get(), voxels.get());
  const Scaling with_background{.level = -sums.backgrounds / std::max(sums.count, 1)};
  return processor_.result(processor_.floats(processor_.of(voxels.get(), size_), with_background).get(),
                           particles_.shape, home);
}

Array average(const Particles& particles, const std::vector<Pose>& poses, const AverageOptions& options,
              const Execution& execution, const ProgressCallback& progress) {
  require_image(particles.shape, "a particle");
  require_one_each(particles, std::ssize(poses), "pose");
  std::ranges::for_each(poses, require_pose);
  check_tilts(particles, options.filter, execution);
  Averager averager(particles, options, execution);
  Averager::Sums sums = averager.empty();
  for (int index = 0; index < particles.count; ++index) {
    averager.add(sums, index, poses[index]);
    if (progress) progress(index + 1, static_cast<int>(particles.count));
  }
  const Array mean = averager.mean(sums, particles.device);
  return options.filter.band ? filtered(mean, {.band = options.filter.band}, execution) : mean;
}

}  // namespace wavefold::compare
