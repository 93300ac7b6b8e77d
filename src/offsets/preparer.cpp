#include "offsets/preparer.hpp"

#include <climits>

#include "core/text.hpp"
#include "offsets/kernels/filter.hpp"

namespace wavefold::offsets {
namespace {

/// A sinc under a Kaiser window, as `Warp` takes it.
std::vector<float> kaiser_sinc(double beta) {
  std::vector<float> table;
  for (int i = 0; i <= Warp::kTaps * Warp::kPhases; ++i) {
    const double distance = 1.0 * i / Warp::kPhases - Warp::kTaps / 2.0;
    const double angle = std::numbers::pi * distance;
    table.push_back(static_cast<float>((angle == 0 ? 1 : std::sin(angle) / angle) *
                                       std::cyl_bessel_i(0, beta * std::sqrt(1 - distance * distance / 16))));
  }
  return table;
}

}  // namespace

Samples samples_of(const ArrayView& view) {
  const int parts = is_complex(view.dtype) ? 2 : 1;
  return {.data = view.data,
          .dtype = view.dtype,
          .row_stride = parts * view.strides[1],
          .column_stride = parts * view.strides[2],
          .layer_bytes = view.shape[0] > 1 ? view.strides[0] * size_of(view.dtype) : 0};
}

ArrayView bring_to(const ArrayView& view, engine::Queue& queue, engine::Buffer& buffer) {
  const Device device = queue.device();
  if (view.device == device) return view;
  void* copy = buffer.reserve<std::byte>(element_count(view.shape) * size_of(view.dtype));
  Array storage;
  queue.write(copy, view_on_host(view, storage));
  return {copy, view.dtype, view.shape, device};
}

double Preparer::bytes_per_pixel(const Part& part, const Treatment& treatment, bool is_moved) {
  const int converted = treatment.is_complex ? 3 : 1;
  const int floats = converted * (is_moved ? 2 : 1) + (treatment.reach() > 0 ? 3 : 0);
  const Image& image = part.image;
  return static_cast<double>(
      part.layers() *
      (size_of(dtype_of(image.samples)) + (image.mask ? size_of(dtype_of(*image.mask)) : 0) + 4 * floats));
}

Patch Preparer::make_patch(engine::Buffer& buffer, Region region, int layers, bool is_complex, int reach,
                           bool has_fine) {
  // The CPU's vectors overhang a row's end, which must not be the start of another thread's row.
  const int gutter = reach > 0 ? std::max(reach, engine::kPlaneSlack) : 0;
  const int pitch = region.size().col + gutter;
  const std::int64_t rows = std::int64_t{layers} * region.size().row;
  const std::int64_t parts = is_complex ? 2 * layers * region.area() : 0;
  const std::int64_t plane = gutter + rows * pitch;
  if (std::max(parts, plane) > INT_MAX)
    throw MemoryError(
        formatted("{} layers of {} pixels are too many to match at once", layers, region.area()));
  auto* memory = buffer.reserve<float>(parts + (has_fine ? 2 : 1) * plane + engine::kPlaneSlack);
  return {.origin = region.first,
          .size = region.size(),
          .layers = layers,
          .gutter = gutter,
          .detected = {memory + parts + gutter, pitch},
          .fine = {memory + parts + gutter + (has_fine ? plane : 0), pitch},
          .parts = is_complex
                       ? engine::complex_plane(device_, memory, {static_cast<int>(rows), region.size().col})
                       : ComplexPlane{}};
}

void Preparer::convert(const Part& part, const Traits& traits, const Patch& patch) {
  const Region region{patch.origin, patch.origin + patch.size};
  const Held samples = part.samples(region);
  const Held mask = part.mask(region);
  queue_.run(Convert{.samples = samples_of(bring_to(samples.view, queue_, samples_)),
                     .mask = part.image.mask ? samples_of(bring_to(mask.view, queue_, mask_)) : Samples{},
                     .fill = traits.fill,
                     .scale = traits.scale,
                     .level = traits.level,
                     .patch = patch},
             Workspace(device_), patch.layers * patch.size.row);
}

void Preparer::warp(const Patch& source, const Patch& target, const MotionField& motion, Carrier carrier) {
  // Speckle fills most of its band, so it needs a flatter passband.
  static const std::array kKernels{kaiser_sinc(5), kaiser_sinc(2.5)};
  const std::vector<float>& kernel = kKernels.at(source.is_complex() ? 1 : 0);
  const Region used = motion.nodes_of(Region{target.origin, target.origin + target.size}.grown(Warp::kTile));
  const ArrayView rows(&motion.nodes[std::int64_t{used.first.row} * motion.shape.col], DType::float32,
                       {used.size().row, motion.shape.col, 2});
  Warp program{.source = source,
               .target = target,
               .motion = motion.view(),
               .kernel = static_cast<const float*>(
                   bring_to(ArrayView(kernel.data(), {std::ssize(kernel)}), queue_, kernel_).data),
               .carrier = source.is_complex() ? carrier : Carrier{}};
  program.motion.nodes = static_cast<const Offset*>(bring_to(rows, queue_, nodes_).data);
  program.motion.first_row = used.first.row;
  queue_.run(program, Workspace(device_), target.layers * program.tiles().row * program.tiles().col);
}

void Preparer::filter(const Patch& patch, Plane values, Filter filter, float power) {
  using Use = LocalMean::Use;
  const int rows = patch.layers * patch.size.row;
  for (const auto& [use, reach] : {std::pair{Use::smooth, filter.smoothing},
                                   {Use::subtract, filter.width / 2},
                                   {Use::equalize, filter.power_width / 2}}) {
    if (reach == 0) continue;
    const std::int64_t plane = std::int64_t{rows} * values.pitch;
    auto* pooled = pooled_.reserve<float>(2 * plane);
    const LocalMean mean{.use = use,
                         .reach = reach,
                         .least_power = 1e-4F * power + 1e-30F,
                         .size = patch.size,
                         .values = values,
                         .sums = {pooled, values.pitch},
                         .weights = {pooled + plane, values.pitch}};
    queue_.run(PoolRows{mean}, Workspace(device_), rows);
    queue_.run(PoolColumns{mean}, Workspace(device_), rows);
  }
}

Patch Preparer::prepare(const Part& part, Region region, const Treatment& treatment,
                        const MotionField* motion) {
  const Traits& traits = treatment.traits;
  const bool has_fine = !treatment.is_complex && treatment.fine != treatment.search;
  Patch patch = make_patch(planes_, region, part.layers(), treatment.is_complex, treatment.reach(), has_fine);
  patch.may_be_negative = !part.is_complex() || treatment.reach() > 0;
  if (motion == nullptr) {
    convert(part, traits, patch);
  } else {
    const Region needed =
        motion->source_of(region, traits.carrier).grown(treatment.antialias).within(part.held());
    const Patch unmoved =
        make_patch(unmoved_, needed, part.layers(), treatment.is_complex, treatment.antialias, false);
    convert(part, traits, unmoved);
    filter(unmoved, unmoved.detected, {.smoothing = treatment.antialias}, 0);
    warp(unmoved, patch, *motion, traits.carrier);
  }
  filter(patch, patch.detected, treatment.search, traits.power);
  if (has_fine) filter(patch, patch.fine, treatment.fine, traits.power);
  return patch;
}

Array Preparer::read(const Part& part, Region region, const Treatment& treatment, const MotionField* motion) {
  Treatment plain{
      .traits = treatment.traits, .is_complex = treatment.is_complex, .antialias = treatment.antialias};
  plain.traits.level = 0;
  const Patch patch = prepare(part, region, plain, motion);
  const std::int64_t count = patch.layers * region.area();
  const std::int64_t parts = patch.is_complex() ? 2 * count : 0;
  std::vector<float> planes(parts + count);
  queue_.read_bytes(planes.data(), patch.detected.data - parts,
                    std::ssize(planes) * std::int64_t{sizeof(float)});

  const Array result({patch.layers, patch.size.row, patch.size.col},
                     patch.is_complex() ? DType::complex64 : DType::float32);
  const float unit = 1 / plain.traits.scale;
  const std::int64_t to_im = patch.parts.im.data - patch.parts.re.data;
  for (std::int64_t i = 0; i < count; ++i) {
    const float detected = planes[parts + i];
    if (patch.is_complex()) {
      const float* value = &planes[i * patch.parts.re.step];
      result.data<Complex<float>>()[i] = is_finite(detected)
                                             ? Complex<float>{value[0] * unit, value[to_im] * unit}
                                             : Complex<float>{NAN, NAN};
    } else {
      result.data()[i] = detected * unit;
    }
  }
  return result;
}

}  // namespace wavefold::offsets
