#include "workflows/deconvolution/skew.hpp"

#include <cmath>
#include <numbers>

#include "deconvolution/resampling.hpp"

namespace wavefold::workflows {

Skew::Skew(const SkewOptions& options, const io::ImageInfo& image, double fill)
    : options_{.fill = fill, .rotate = options.rotate, .axis = options.axis} {
  require(image.volume_shape().size() == 3, "deskewing needs a Z axis, but the image's axes are {}",
          image.axes);
  require_usage(!options.step || !options.shear, "give `step` or `shear`, not both");
  options_.angle = options.angle.value_or(options_.angle);
  const double step = options.step.value_or(image.voxel_size[0]);
  const double pixel = pixel_of(image);
  require_usage(options.shear || step != 0,
                "deskewing needs the stage's step, which is not known: give `step` or `shear`");
  require_usage(options.shear || pixel != 0,
                "deskewing needs the pixel size, which is not known: give `voxel_size` or `shear`");
  options_.shear =
      (options.reverse ? -1 : 1) * (options.shear ? *options.shear : shear_of(step, options_.angle, pixel));
}

io::ImageInfo Skew::upright(io::ImageInfo image) const {
  if (options_.shear == 0) return image;
  image.voxel_size[0] =
      std::abs(options_.shear) * pixel_of(image) * std::tan(options_.angle * std::numbers::pi / 180);
  return image;
}

io::ImageInfo Skew::deskewed(const io::ImageInfo& image) const {
  io::ImageInfo result = upright(image);
  const Shape shape = deskewed_shape(image.volume_shape(), options_);
  result.shape[result.axes.find('Z')] = shape[0];
  result.shape[result.axes.find('Y')] = shape[1];
  result.shape[result.axes.find('X')] = shape[2];
  if (options_.rotate) result.voxel_size[0] = pixel_of(image);
  return result;
}

Reshape Skew::reshape(const io::ImageInfo& image, const Execution& job) const {
  const Shape stack = image.volume_shape();
  // Slabs keep the wider result small.
  const std::size_t axis = free_axis();
  const std::int64_t slice =
      element_count(deskewed_shape(stack, {.shear = options_.shear, .axis = options_.axis})) / stack[axis];
  const std::int64_t voxels =
      std::min<std::int64_t>(1 << 21, job.memory_limit > 0 ? job.memory_limit / 64 : INT64_MAX);
  const std::int64_t thickness = std::max<std::int64_t>(1, voxels / slice);
  const double slab_bytes = 16.0 * static_cast<double>(slice * std::min(thickness, stack[axis]));
  const auto slabs = static_cast<double>(ceil_div(stack[axis], thickness));
  const auto apply = [=, options = options_](const Shape& origin, const ArrayView& part, const Sink& sink) {
    const Execution execution{
        .device = options.rotate ? deconvolution::resampling_device(job, part.device, slab_bytes, slabs)
                                 : job.device,
        .threads = job.threads};
    for (Box slab = Box::whole(part.shape); slab.origin[axis] < part.shape[axis];
         slab.origin[axis] += thickness) {
      slab.shape[axis] = std::min(thickness, part.shape[axis] - slab.origin[axis]);
      Shape at = origin;
      at[axis] += slab.origin[axis];
      sink(at, options.rotate ? wavefold::deskew(part.part(slab), options, execution)
                              : deskew_planes(part.part(slab), at[0], stack[0], options, execution));
    }
  };
  return {.output = deskewed(image), .bytes_per_volume = slab_bytes, .apply = apply};
}

Json Skew::settings() const {
  return {{"shear", options_.shear}, {"angle", options_.angle}, {"rotate", options_.rotate}};
}

}  // namespace wavefold::workflows
