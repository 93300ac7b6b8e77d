
#include "holography/propagator.hpp"

namespace wavefold::holography {
namespace {

void require_length(double length, std::string_view name) {
  require(length > 0 && std::isfinite(length), "{} must be positive, not {}", name, length);
}

template <class Real>
Array propagate_in(const ArrayView& field, const std::vector<double>& z, const std::vector<Optics>& optics,
                   const PropagateOptions& options, const Execution& execution,
                   const ProgressCallback& progress) {
  const PlaneProcessor<Real> processor(execution, field.device);
  const Pair grid = padded_size(plane_size(field.shape, "the field"), options.propagation);
  const std::int64_t fields = std::ssize(optics);
  const std::int64_t total = fields * std::ssize(z);
  Shape shape = field.shape;
  shape.insert(shape.begin(), std::ssize(z));
  Array result = processor.result(shape, options.form, field.device);
  // A batch is several fields at one distance, or several distances of the only field.
  const std::int64_t together = processor.batch_for(grid, fields);
  const std::int64_t distances = fields > 1 ? 1 : processor.batch_for(grid, std::ssize(z));
  for (std::int64_t first = 0, done = 0; first < fields; first += together) {
    const std::int64_t count = std::min(together, fields - first);
    Propagator propagator(processor, processor.load(planes_of(field, first, count), "the field"),
                          options.propagation);
    for (std::int64_t near = 0; near < std::ssize(z); near += distances) {
      std::vector<PropagationStep> steps;
      for (std::int64_t i = 0; i < count * std::min(distances, std::ssize(z) - near); ++i)
        steps.push_back(step_of(z[near + i / count], optics[first + i % count], grid));
      processor.deliver(z.size() == 1 ? propagator.finally_at(steps) : propagator.at(steps), options.form,
                        result, near * fields + first);
      done += std::ssize(steps);
      if (progress) progress(static_cast<int>(done), static_cast<int>(total));
    }
  }
  return result;
}

}  // namespace

double Optics::critical_distance(const Shape& shape) const {
  const RowCol<double> size = plane_size(shape, "the field").as<double>();
  return std::min(size.row * pitch.row * pitch.row, size.col * pitch.col * pitch.col) / in_medium();
}

RowCol<double> Optics::transformed_pitch(const Shape& shape, double z) const {
  const Pair size = plane_size(shape, "the field");
  return RowCol<double>{1 / (size.row * pitch.row), 1 / (size.col * pitch.col)} * (in_medium() * std::abs(z));
}

double Optics::depth_of_field() const {
  const double aperture = std::min(1.0, in_medium() / (2 * std::max(pitch.row, pitch.col)));
  return in_medium() / (aperture * aperture);
}

void require_optics(const Optics& optics) {
  require_length(optics.pitch.row, "the pitch");
  require_length(optics.pitch.col, "the pitch");
  require_length(optics.wavelength, "the wavelength");
  require_length(optics.index, "the refractive index");
  require_length(optics.source_distance.value_or(1), "the source's distance");
}

void require_collimated(const Optics& optics, std::string_view job) {
  require_optics(optics);
  require(!optics.source_distance, "{} needs a collimated beam, not a point source", job);
}

double reach_of(const Optics& optics, Pair size) {
  return std::max(optics.critical_distance({size.row, size.col}),
                  std::min(size.row * optics.pitch.row, size.col * optics.pitch.col));
}

void check_distance(double z, const Optics& optics, Pair size, const WarningCallback& warning) {
  constexpr double kFar = 5;
  constexpr double kWidestWave = 30;  // in pixels; no microscope samples so finely
  require(std::isfinite(z), "a distance must be finite, not {}", z);
  require(!optics.source_distance || z > -*optics.source_distance,
          "a depth of {} is not before the source, which is {} away", -z, optics.source_distance.value_or(0));
  if (const double pixels = optics.in_medium() / std::min(optics.pitch.row, optics.pitch.col);
      pixels > kWidestWave)
    return warn(
        warning,
        formatted("the wavelength spans {:.3g} pixels, so nearly all detail is evanescent; check the units",
                  pixels));
  const double distance = std::abs(z) * optics.magnification(z);
  if (distance <= kFar * reach_of(optics, size)) return;
  warn(warning,
       formatted("the distance is {:.3g} times the critical one, so fine detail is lost or repeats; check "
                 "the units, and whether the beam diverges, or use the single-FFT Fresnel transform",
                 distance / optics.critical_distance({size.row, size.col})));
}

PropagationStep step_of(double z, const Optics& optics, Pair grid) {
  const double magnification = optics.magnification(z);
  return {.z = z / magnification,
          .wavelength = optics.in_medium(),
          .frequency_step = {magnification / (grid.row * optics.pitch.row),
                             magnification / (grid.col * optics.pitch.col)}};
}

Array propagate(const ArrayView& field, const std::vector<double>& z, const Optics& optics,
                const PropagateOptions& options, const Execution& execution,
                const ProgressCallback& progress) {
  const Pair size = plane_size(field.shape, "the field");
  std::vector each(plane_count(field.shape), optics);
  require(options.wavelengths.empty() || options.wavelengths.size() == each.size(), "there are {}, but {}",
          counted(std::ssize(each), "field"), counted(std::ssize(options.wavelengths), "wavelength"));
  for (std::size_t i = 0; i < options.wavelengths.size(); ++i) each[i].wavelength = options.wavelengths[i];
  std::ranges::for_each(each, require_optics);
  require(!z.empty() && z.size() * each.size() <= INT_MAX, "there cannot be {} distances", z.size());
  for (const double one : z) check_distance(one, each[0], size, {});
  check_distance(
      std::ranges::max(z, {}, [&](double one) { return std::abs(one) * optics.magnification(one); }), each[0],
      size, execution.warning);
  return in_precision_of(field.dtype, [&]<class Real>() {
    return propagate_in<Real>(field, z, each, options, execution, progress);
  });
}

Array propagate(const ArrayView& field, double z, const Optics& optics, const PropagateOptions& options,
                const Execution& execution) {
  return propagate(field, std::vector{z}, optics, options, execution).reshaped(field.shape);
}

void check_fresnel_transform(double z, const Optics& optics, Pair size, const WarningCallback& warning) {
  require_collimated(optics, "the Fresnel transform");
  require(z != 0 && std::isfinite(z), "the Fresnel transform needs a distance other than {}", z + 0.0);
  if (std::abs(z) < optics.critical_distance({size.row, size.col}) / 2)
    warn(warning,
         "the distance is under half the critical one, so the Fresnel transform aliases; propagation suits "
         "it");
}

template <class Real>
void fresnel_transform_in_place(const PlaneProcessor<Real>& processor, const Fields<Real>& fields, double z,
                                const Optics& optics) {
  const Pair size = fields.size;
  const double area = optics.in_medium() * z;
  const RowCol<double> pitch = optics.transformed_pitch({size.row, size.col}, z);
  // exp(i pi r^2 / (wavelength z)), times the tilt that moves the other grid's origin to its pixel n / 2.
  const auto chirp = [&](RowCol<double> own, auto axis, int index, int tilt_origin) {
    const int center = axis(size) / 2;
    const double tilt = std::copysign(1.0, z) * center * (index - tilt_origin) / axis(size);
    return turned<double>(std::pow((index - center) * axis(own), 2) / (2 * area) + tilt);
  };
  processor.modulate(fields, [&](auto axis, int index) { return chirp(optics.pitch, axis, index, 0); });
  processor.transform(fields, z > 0 ? Sign::forward : Sign::inverse);
  // Each axis has the root of 1 / (i wavelength z).
  const Complex<double> root =
      scaled(turned<double>(-std::copysign(0.125, z)), 1 / std::sqrt(std::abs(area)));
  processor.modulate(fields, [&](auto axis, int index) {
    return multiply(chirp(pitch, axis, index, axis(size) / 2), scaled(root, axis(optics.pitch)));
  });
}

template void fresnel_transform_in_place(const PlaneProcessor<float>&, const Fields<float>&, double,
                                         const Optics&);
template void fresnel_transform_in_place(const PlaneProcessor<double>&, const Fields<double>&, double,
                                         const Optics&);

PitchedField fresnel_transform(const ArrayView& field, double z, const Optics& optics,
                               const Execution& execution) {
  check_fresnel_transform(z, optics, plane_size(field.shape, "the field"), execution.warning);
  const auto work = [&](const auto& processor, auto fields) {
    fresnel_transform_in_place(processor, fields, z, optics);
    return fields;
  };
  return {map_planes(field, "the field", Form::complex, execution, work),
          optics.transformed_pitch(field.shape, z)};
}

Array fft(const ArrayView& field, const Execution& execution) {
  return map_planes(field, "the field", Form::complex, execution, [](const auto& processor, auto fields) {
    processor.transform(fields, Sign::forward);
    return fields;
  });
}

Array ifft(const ArrayView& spectrum, const Execution& execution) {
  return map_planes(
      spectrum, "the spectrum", Form::complex, execution, [](const auto& processor, auto fields) {
        processor.modulate(
            fields, [&](auto axis, int /*index*/) { return Complex<double>{1.0 / axis(fields.size), 0}; });
        processor.transform(fields, Sign::inverse);
        return fields;
      });
}

Array without_mean(const ArrayView& field, const Execution& execution) {
  return map_planes(field, "the field", Form::complex, execution, [](const auto& processor, auto fields) {
    processor.subtract_means(fields);
    return fields;
  });
}

Array in_form(const ArrayView& field, Form form, const Execution& execution) {
  return map_planes(field, "the field", form, execution,
                    [](const auto& /*processor*/, auto fields) { return fields; });
}

}  // namespace wavefold::holography
