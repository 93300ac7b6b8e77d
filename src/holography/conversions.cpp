#include "holography/propagator.hpp"

namespace wavefold::holography {

Array to_off_axis(const ArrayView& field, RowCol<double> angles, const Optics& optics,
                  const Execution& execution) {
  require_collimated(optics, "an off-axis hologram");
  require(std::isfinite(angles.row + angles.col), "the angles must be finite");
  const Pair size = plane_size(field.shape, "the field", false);
  const RowCol<double> carrier =
      RowCol<double>{optics.pitch.row * std::sin(angles.row), optics.pitch.col * std::sin(angles.col)} /
      optics.in_medium();
  if (const double fastest = std::max(std::abs(carrier.row), std::abs(carrier.col)); fastest >= 0.5)
    warn(execution.warning,
         formatted("the carrier has {} cycles per pixel, so it aliases; it must stay under 0.5", fastest));
  return in_precision_of(field.dtype, [&]<class Real>() {
    const PlaneProcessor<Real> processor(execution, field.device);
    const Fields<Real> tilted = processor.load(field, "the field");
    processor.modulate(tilted, [&](auto axis, int index) {
      return turned<double>(axis(carrier) * (index - (axis(size) - 1) / 2.0));
    });
    const Summary range = processor.summarize(tilted);
    Array result = processor.result(field.shape, Form::real, field.device);
    processor.deliver(tilted, Form::real, result, 0, range.least,
                      range.most > range.least ? range.most - range.least : 1);
    return result;
  });
}

Array to_hpo(const ArrayView& field, double depth, const Optics& optics, const HpoOptions& options,
             const Execution& execution) {
  require_collimated(optics, "a hologram with horizontal parallax only");
  const Pair size = plane_size(field.shape, "the field");
  check_distance(-depth, optics, size, execution.warning);
  require(options.na || depth != 0, "at a depth of 0 the aperture must be given");
  const double aperture =
      std::abs(options.reduction_rate * options.na.value_or(size.col * optics.pitch.col / (2 * depth)));
  require(aperture > 0 && std::isfinite(aperture), "the reduction rate times the aperture cannot be {}",
          aperture);
  const double wavelength = optics.in_medium();
  return map_planes(field, "the field", Form::complex, execution, [&](const auto& processor, auto fields) {
    processor.transform(fields, Sign::forward);
    processor.modulate(fields, [&](auto axis, int index) {
      const double step = axis(RowCol<double>{1 / (size.row * optics.pitch.row), 0});
      const double squared = std::pow(absolute_index(index, axis(size)) * step, 2);
      return scaled(turned<double>(wavelength * depth * squared / 2),
                    std::exp(-std::numbers::pi * std::pow(wavelength / aperture, 2) * squared) / axis(size));
    });
    processor.transform(fields, Sign::inverse);
    return fields;
  });
}

Array compensate_color(const ArrayView& channels, RowCol<double> pitch,
                       const std::vector<double>& wavelengths, const std::vector<double>& focal_lengths,
                       const Execution& execution) {
  const Pair size = plane_size(channels.shape, "the field");
  const int count = plane_count(channels.shape);
  require(std::ssize(wavelengths) == count && std::ssize(focal_lengths) == count,
          "the field has {}, but there are {} and {}", counted(count, "channel"),
          counted(std::ssize(wavelengths), "wavelength"), counted(std::ssize(focal_lengths), "focal length"));
  std::vector<PropagationStep> steps;
  for (int channel = 0; channel < count; ++channel) {
    const Optics optics{pitch, wavelengths[channel]};
    require_optics(optics);
    check_distance(focal_lengths[0] - focal_lengths[channel], optics, size, execution.warning);
    steps.push_back(step_of(focal_lengths[0] - focal_lengths[channel], optics, size));
  }
  auto next = steps.begin();
  return map_planes(channels, "the field", Form::complex, execution, [&](const auto& processor, auto fields) {
    const auto first = std::exchange(next, next + fields.items);
    return Propagator(processor, std::move(fields), {Model::fresnel, Padding::none})
        .finally_at({first, next});
  });
}

}  // namespace wavefold::holography
