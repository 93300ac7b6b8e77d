#include "wavefold/deskew.hpp"

#include <cmath>
#include <numbers>

#include "deconvolution/checks.hpp"
#include "deconvolution/kernels/steps.hpp"
#include "deconvolution/resampling.hpp"
#include "engine/lengths.hpp"

namespace wavefold {
namespace {

using namespace deconvolution;

double radians(double angle) {
  require(angle > 0 && angle < 90, "the angle must be between 0 and 90 degrees, not {}", angle);
  return angle * std::numbers::pi / 180;
}

std::int64_t sheared_width(const Shape& stack, const DeskewOptions& options) {
  require(stack.size() == 3, "deskewing needs a stack of 3 axes, not one of shape {}", shape_text(stack));
  checked_extent(stack, "the stack");
  const double added = std::ceil(std::abs(options.shear) * static_cast<double>(stack[0]));
  require(added < engine::kLongestAxis, "a shear of {} pixels per plane is too large", options.shear);
  require(std::isfinite(static_cast<float>(options.fill)), "the fill must be finite, not {}", options.fill);
  return stack[2] + static_cast<std::int64_t>(added);
}

/// Column X of deskewed plane z shows the stack at X + offset - shear z.
double offset_of(const Shape& stack, const DeskewOptions& options) {
  return (static_cast<double>(stack[2] - sheared_width(stack, options)) +
          options.shear * static_cast<double>(stack[0])) /
         2;
}

DeskewOptions along_x(DeskewOptions options) {
  options.axis = SkewAxis::x;
  return options;
}

Shape exchanged(Shape shape) {
  if (shape.size() == 3) std::swap(shape[1], shape[2]);
  return shape;
}

ArrayView exchanged(ArrayView view) {
  view.shape = exchanged(view.shape);
  view.strides = exchanged(view.strides);
  return view;
}

Array exchanged_copy(const Array& array) { return copy_to(exchanged(ArrayView(array)), array.device()); }

/// From the deskewed stack's voxels to cubes of one pixel, turned about y so that the stage moves along x.
struct Levelling {
  Affine map;
  Box box;

  Levelling(const Shape& stack, const DeskewOptions& options) {
    require(options.shear != 0, "a rotation needs a shear that is not 0");
    const double cos = std::cos(radians(options.angle));
    const double sin = std::copysign(std::sin(radians(options.angle)), options.shear);
    const double plane = options.shear * sin / cos;  // the deskewed planes' spacing
    map.rows = {{{plane * cos, 0, -sin, 0}, {0, 1, 0, 0}, {plane * sin, 0, cos, 0}}};
    const Affine shear{{{{1, 0, 0, 0}, {0, 1, 0, 0}, {options.shear, 0, 1, -offset_of(stack, options)}}}};
    box = map.after(shear).bounds(stack);
  }
};

}  // namespace

double shear_of(double step, double angle, double pixel) {
  require(std::isfinite(step) && pixel > 0, "the step must be finite and the pixel positive, not {} and {}",
          step, pixel);
  return step * std::cos(radians(angle)) / pixel;
}

Shape deskewed_shape(const Shape& stack, const DeskewOptions& options) {
  if (options.axis == SkewAxis::y) return exchanged(deskewed_shape(exchanged(stack), along_x(options)));
  const std::int64_t width = sheared_width(stack, options);
  return options.rotate ? Levelling(stack, options).box.shape : Shape{stack[0], stack[1], width};
}

Array deskew_planes(const ArrayView& planes, std::int64_t first, std::int64_t depth,
                    const DeskewOptions& options, const Execution& execution) {
  if (options.axis == SkewAxis::y)
    return exchanged_copy(deskew_planes(exchanged(planes), first, depth, along_x(options), execution));
  const Extent given = checked_extent(planes, "the stack");
  Shape stack = planes.shape;
  stack[0] = depth;
  const auto width = static_cast<int>(sheared_width(stack, options));
  require(!options.rotate && first >= 0 && first + given.z <= depth,
          "planes {} to {} must lie in the stack's {}, and cannot be rotated alone", first,
          first + given.z - 1, depth);
  Array result = make_result({given.z, given.y, width}, planes.device, "deskewing");

  // A slab at a time keeps the working memory small. Moving host data to a GPU would cost more than the work.
  constexpr std::int64_t kSlabVoxels = 1 << 21;
  const auto slab = static_cast<int>(
      std::clamp<std::int64_t>(kSlabVoxels / voxel_count(Extent{1, given.y, width}), 1, given.z));
  const Device device =
      resolve(execution.device.kind == Device::Kind::automatic ? planes.device : execution.device);
  const engine::Needs needs{.job = "deskewing",
                            .steps = engine::code_of<Step>(),
                            .volumes = {{slab, given.y, given.x}, {slab, given.y, width}},
                            .transfer_functions = 0};
  const auto backend = engine::make_backend(device, execution.threads, engine::fast_grid({1, 1, 1}), needs);
  const engine::Volume source = backend->make_volume(needs.volumes[0]);
  const engine::Volume target = backend->make_volume(needs.volumes[1]);
  for (int z = 0; z < given.z; z += slab) {
    const int count = std::min(slab, given.z - z);
    backend->write(source, planes.part({{z, 0, 0}, {count, given.y, given.x}}));
    backend->map(Step{Shear{.source = source.ref,
                            .target = target.ref,
                            .width = given.x,
                            .offset = offset_of(stack, options),
                            .shear = options.shear,
                            .first = static_cast<double>(first + z),
                            .fill = static_cast<float>(options.fill)}},
                 {count, given.y, width});
    backend->read(target, {result, {{z, 0, 0}, {count, given.y, width}}});
  }
  return result;
}

Array deskew(const ArrayView& stack, const DeskewOptions& options, const Execution& execution) {
  if (options.axis == SkewAxis::y)
    return exchanged_copy(deskew(exchanged(stack), along_x(options), execution));
  deskewed_shape(stack.shape, options);  // it checks the options
  const DeskewOptions shearing{.shear = options.shear, .fill = options.fill};
  if (!options.rotate) return deskew_planes(stack, 0, stack.shape[0], shearing, execution);
  // One resampling of the raw stack would blend neighbours along the stage's motion, which are far apart.
  const Levelling levelling(stack.shape, options);
  const std::int64_t voxels = element_count(stack.shape) +
                              element_count(deskewed_shape(stack.shape, shearing)) +
                              element_count(levelling.box.shape);
  const Device device = resampling_device(execution, stack.device, 4.0 * static_cast<double>(voxels));
  const auto queue = engine::make_queue(device, execution.threads);
  const Array sheared = deskew_planes(queue->bring(stack).view, 0, stack.shape[0], shearing,
                                      {.device = device, .threads = execution.threads});
  return resample(sheared, levelling.map, levelling.box, static_cast<float>(options.fill), execution.threads,
                  stack.device);
}

Array psf::skew(const ArrayView& psf, double shear, SkewAxis axis) {
  Affine map;
  map.rows.at(axis == SkewAxis::y ? 1 : 2)[0] = -shear;
  return transform(psf, map);
}

}  // namespace wavefold
