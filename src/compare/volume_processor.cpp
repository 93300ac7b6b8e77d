#include "compare/volume_processor.hpp"

#include <algorithm>
#include <climits>

#include "core/memory.hpp"
#include "engine/portions.hpp"

namespace wavefold::compare {
namespace {

constexpr int kMostItems = 256;  // of a batch

}  // namespace

void require_image(const Shape& shape, std::string_view name) {
  require(!shape.empty() && shape.size() <= 3, "{} must have 1 to 3 axes, not {}", name, shape.size());
  if (element_count(shape) == 0 || std::ranges::max(shape) > INT_MAX)
    throw ArgumentError(formatted("{} cannot have the shape {}", name, shape_text(shape)));
}

void require_same_shape(const Shape& a, std::string_view name_a, const Shape& b, std::string_view name_b) {
  require_image(a, name_a);
  require_image(b, name_b);
  if (extent_of(a) != extent_of(b))
    throw ArgumentError(formatted("{} is {}, but {} is {}", name_a, shape_text(a), name_b, shape_text(b)));
}

void require_pixel_size(double pixel_size) {
  require(pixel_size > 0 && std::isfinite(pixel_size),
          "the pixel size must be a positive number of angstroms, not {}", pixel_size);
}

void require_one_each(const Particles& particles, std::int64_t count, std::string_view noun) {
  require(particles.count > 0 && count == particles.count, "there are {} and {}, but each particle needs one",
          counted(particles.count, "particle"), counted(count, noun));
}

void report_progress(const ProgressCallback& progress, std::int64_t done, std::int64_t total) {
  const std::int64_t unit = total / INT_MAX + 1;
  if (progress) progress(static_cast<int>(std::min(done, total) / unit), static_cast<int>(total / unit));
}

BlockGrid slabs_of(const Shape& shape) {
  constexpr std::int64_t kSlabVoxels = 1 << 19;
  Shape slab = shape;
  for (std::size_t axis = 0; axis + 1 < shape.size(); ++axis)
    slab[axis] = std::clamp<std::int64_t>(kSlabVoxels / (element_count(slab) / slab[axis]), 1, slab[axis]);
  return {shape, slab, Shape(shape.size(), 1)};
}

int shortest_side(Extent size) {
  int side = std::max({size.z, size.y, size.x});
  for (const int length : {size.z, size.y, size.x}) side = length > 1 ? std::min(side, length) : side;
  return side;
}

Scaling Scaling::standard(const Moments& own) {
  return {.level = own.mean_a(), .unit = own.scatter_a() > 0 ? std::sqrt(own.scatter_a() / own.count) : 1};
}

Scaling Scaling::unit_power(const Moments& own) {
  const double rms = std::hypot(own.mean_a(), std::sqrt(std::max(0.0, own.scatter_a() / own.count)));
  return {.unit = rms > 0 ? std::exp2(std::round(std::log2(rms))) : 1};  // a power of two rounds nothing
}

VolumeProcessor::VolumeProcessor(const Execution& execution, Device input)
    : threads_(resolve_threads(execution.threads)),
      queue_(engine::make_queue(resolve(execution, input), threads_)),
      ample_bytes_(queue_->ample_bytes(execution)) {}

int VolumeProcessor::batch_on(Device device, int threads, Extent size) {
  const std::int64_t voxels = engine::Portions::of(device, threads).voxels;
  return static_cast<int>(std::clamp<std::int64_t>(voxels / voxel_count(size), 1, kMostItems));
}

int VolumeProcessor::ample_batch_for(Extent size) const {
  const std::int64_t bytes = 4 * voxel_count(size) * size_of(DType::float32);
  const std::int64_t items = ample_bytes_ / bytes;
  return static_cast<int>(std::clamp<std::int64_t>(items, batch_for(size), kMostItems));
}

Resident VolumeProcessor::of(const float* volume, Extent size) const {
  return bring(ArrayView(volume, engine::shape_of(size, 3), device()));
}

Moments VolumeProcessor::moments(const Resident& a, const Resident& b, const Resident* mask) const {
  return moments(a, b, mask, 1).front();
}

std::vector<Moments> VolumeProcessor::moments(const Resident& a, const Resident& b, const Resident* mask,
                                              int items) const {
  constexpr int kRow = 1024;
  for (const Resident* one : {&a, &b, mask}) {
    if (one != nullptr) require_real(one->view.dtype);
  }
  const std::int64_t voxels = a.batch().voxels();
  const float* weights = mask != nullptr ? mask->floats() : nullptr;
  if (a.floats() == nullptr || b.floats() == nullptr || (mask != nullptr && weights == nullptr) ||
      voxels % 4 != 0) {
    Elements each_b = b.elements;
    each_b.item_stride = voxels;
    return queue_->reduce({items, a.batch().extent},
                          AnyMoments{a.elements, each_b, mask != nullptr ? mask->elements : Elements{}});
  }
  const Batch fours{items, {1, static_cast<int>(ceil_div<std::int64_t>(voxels / 4, kRow)), kRow}};
  return mask != nullptr
             ? queue_->reduce(fours, FloatMoments<true>{a.floats(), b.floats(), weights, voxels / 4})
             : queue_->reduce(fours, FloatMoments<false>{a.floats(), b.floats(), nullptr, voxels / 4});
}

Moments VolumeProcessor::finite_moments(const Resident& image, std::string_view name) const {
  const Moments own = moments(image, image);
  require(own.is_finite(), "{} has voxels that are not finite", name);
  return own;
}

double VolumeProcessor::check_mask(const Resident& mask, double least) const {
  constexpr double kRounding = 1e-6;
  require_real(mask.view.dtype);
  const auto found = queue_->reduce(mask.batch(), Extremes{mask.elements}).front();
  require(found.least >= -kRounding && found.most <= 1 + kRounding,
          "the mask must lie between 0 and 1, but it runs from {} to {}", found.least, found.most);
  require(found.most > std::max(least, kRounding),
          "the mask is empty: it must pass {}, but it runs from {} to {}", least, found.least, found.most);
  return found.above_half / found.count;
}

Scratch<float> VolumeProcessor::soft_mask(const ArrayView& mask, double* above_half) const {
  const Resident resident = bring(mask);
  const double share = check_mask(resident);
  if (above_half != nullptr) *above_half = share;
  return floats(resident);
}

double VolumeProcessor::background(const float* volume, const float* mask, Extent size) const {
  const auto [sum] = queue_->reduce({1, size}, WeightedSums{volume, mask, false, true}).front();
  return sum[0] >= 1 ? sum[1] / sum[0] : 0;
}

Scratch<float> VolumeProcessor::zeros(Batch batch) const {
  const Scratch<float> zero = queue_->upload(std::vector{0.0F});
  Scratch<float> all = volumes(batch);
  queue_->each(batch, Convert{all.get(), {zero.get()}});
  return all;
}

Scratch<float> VolumeProcessor::floats(const Resident& image, Scaling scaling) const {
  require_real(image.view.dtype);
  Scratch<float> copy = volumes(image.batch());
  queue_->each(image.batch(), Convert{copy.get(), image.elements, scaling.level, 1 / scaling.unit});
  return copy;
}

Scratch<Bin> VolumeProcessor::spectrum(const Resident& image, Scaling scaling) const {
  const bool is_ready = image.floats() != nullptr && scaling.level == 0 && scaling.unit == 1;
  const Scratch<float> copy = is_ready ? nullptr : floats(image, scaling);
  Scratch<Bin> bins = spectra(image.batch());
  queue_->forward(image.batch(), is_ready ? image.floats() : copy.get(), bins.get());
  return bins;
}

Scratch<float> VolumeProcessor::cut(const float* volume, Extent size, Extent corner, Extent box) const {
  Scratch<float> copy = volumes({1, box});
  queue_->each({1, box}, CutBoxes{copy.get(), volume, size, queue_->upload(std::vector{corner}).get()});
  return copy;
}

Scratch<float> VolumeProcessor::bordered(const float* volume, Extent size) const {
  constexpr int kCorner = -Bordered::kBorder;
  require(voxel_count(Bordered::outer(size)) <= INT_MAX, "a volume of {} is too large to rotate",
          shape_text(engine::shape_of(size, 3)));
  return cut(volume, size, {kCorner, kCorner, kCorner}, Bordered::outer(size));
}

Array VolumeProcessor::result(const float* volume, const Shape& shape, Device where) const {
  Array array = make_result(shape, where, "the job");
  queue_->read(volume, array);
  return array;
}

Pullback pullback_of(const Pose& pose, Extent size) {
  const Pose back = pose.inverse();
  const auto point = [](const Vector& v) {
    return Point{static_cast<float>(v[0]), static_cast<float>(v[1]), static_cast<float>(v[2])};
  };
  return {.rows = {point(back.rotation[0]), point(back.rotation[1]), point(back.rotation[2])},
          .origin = point(
              {back.shift[0] + (size.x >> 1), back.shift[1] + (size.y >> 1), back.shift[2] + (size.z >> 1)})};
}

}  // namespace wavefold::compare
