#include "cli/skew.hpp"

#include <cmath>
#include <numbers>

namespace wavefold::cli {

void Skew::declare(Arguments& arguments) {
  arguments.option("--angle", "DEGREES", "Between the sheet and the coverslip; by default 31.5", angle_,
                   [](std::string_view text) {
                     require(number_from(text) > 0 && number_from(text) < 90,
                             "an angle between 0 and 90 is needed, not ", text);
                     return number_from(text);
                   });
  arguments.option("--step", "LENGTH", "Of the stage between planes; by default the file's z spacing", step_,
                   length_from);
  arguments.option("--shear", "PIXELS", "From plane to plane, in place of --step", shear_, number_from);
  arguments.flag("--reverse", "The stage moves the other way", reverses_);
  arguments.flag("--rotate", "Levels the coverslip too, on cubic voxels", options_.rotate);
}

void Skew::settle(const io::ImageInfo& image) {
  require(image.volume_shape().size() == 3, "deskewing needs a Z axis, but the image's axes are ",
          image.axes);
  if (step_ && shear_) throw UsageError("give --step or --shear, not both");
  options_.angle = angle_.value_or(options_.angle);
  const double step = step_.value_or(image.voxel_size[0]);
  const double pixel = image.voxel_size[2];
  if (!shear_ && (step == 0 || pixel == 0)) {
    throw UsageError(concat("deskewing needs the ", step == 0 ? "stage's step" : "pixel size",
                            ", which is not known: give ", step == 0 ? "--step" : "--voxel-size",
                            " or --shear"));
  }
  options_.shear = (reverses_ ? -1 : 1) * (shear_ ? *shear_ : shear_of(step, options_.angle, pixel));
  is_settled_ = true;
}

io::ImageInfo Skew::upright(io::ImageInfo image) const {
  if (options_.shear == 0) return image;
  image.voxel_size[0] =
      std::abs(options_.shear) * image.voxel_size[2] * std::tan(options_.angle * std::numbers::pi / 180);
  return image;
}

io::ImageInfo Skew::deskewed(const io::ImageInfo& image) const {
  io::ImageInfo result = upright(image);
  const Shape shape = deskewed_shape(image.volume_shape(), options_);
  result.shape[result.axes.find('Z')] = shape[0];
  result.shape[result.axes.find('X')] = shape[2];
  if (options_.rotate) result.voxel_size[0] = image.voxel_size[2];
  return result;
}

Reshape Skew::reshape(const io::ImageInfo& image, const Execution& job) const {
  const Shape stack = image.volume_shape();
  const Execution execution{.device = job.device, .threads = job.threads};
  // Slabs of z, or with a rotation of y, keep the wider result small.
  const std::size_t axis = options_.rotate ? 1 : 0;
  const std::int64_t slice = element_count(deskewed_shape(stack, {.shear = options_.shear})) / stack[axis];
  const std::int64_t voxels =
      std::min<std::int64_t>(1 << 21, job.memory_limit > 0 ? job.memory_limit / 64 : INT64_MAX);
  const std::int64_t thickness = std::max<std::int64_t>(1, voxels / slice);
  const auto apply = [=, options = options_](const Shape& origin, const ArrayView& part, const Sink& sink) {
    for (Box slab = Box::whole(part.shape); slab.origin[axis] < part.shape[axis];
         slab.origin[axis] += thickness) {
      slab.shape[axis] = std::min(thickness, part.shape[axis] - slab.origin[axis]);
      Shape at = origin;
      at[axis] += slab.origin[axis];
      sink(at, options.rotate ? deskew(part.part(slab), options, execution)
                              : deskew_planes(part.part(slab), at[0], stack[0], options, execution));
    }
  };
  return {.output = deskewed(image),
          .bytes_per_volume = 16.0 * static_cast<double>(slice * std::min(thickness, stack[axis])),
          .apply = apply};
}

Json Skew::settings() const {
  return {{"shear", options_.shear}, {"angle", options_.angle}, {"rotate", options_.rotate}};
}

}  // namespace wavefold::cli
