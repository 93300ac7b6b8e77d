#include "holography/recording.hpp"

#include "holography/reference_wave.hpp"
#include "holography/stages.hpp"

namespace wavefold::holography {
namespace {

template <class Real>
Fields<Real> mean_of(const PlaneProcessor<Real>& processor, const ArrayView& stack, std::string_view name,
                     Pair size) {
  require_same_size(plane_size(stack.shape, name), name, size, "the frame");
  const int count = plane_count(stack.shape);
  return processor.combine(processor.bring(stack), std::vector(count, Complex<double>{1.0 / count, 0}), name,
                           Gaps::allowed);
}

/// A third of the carrier, or half the way to its conjugate, which comes near across a Nyquist line.
double usual_radius(RowCol<double> carrier) {
  const double apart = std::hypot(std::remainder(2 * carrier.row, 1), std::remainder(2 * carrier.col, 1));
  require(apart > 0, "the carrier {}, {} cannot be told from its conjugate", carrier.row, carrier.col);
  return std::min(std::hypot(carrier.row, carrier.col) / 3, apart / 2);
}

}  // namespace

template <class Real>
Recording<Real>::Recording(const PlaneProcessor<Real>& processor, const ArrayView& frames, Geometry geometry,
                           const Sideband& sideband, const Background& background,
                           const WarningCallback& warning, bool fits_background)
    : geometry_(geometry),
      frame_size_(plane_size(frames.shape, "the frame")),
      phase_only_(background.phase_only) {
  if (geometry_ == Geometry::automatic && is_complex(frames.dtype)) geometry_ = Geometry::field;
  if (geometry_ == Geometry::automatic && sideband.is_described()) geometry_ = Geometry::off_axis;
  require(geometry_ == Geometry::field || !is_complex(frames.dtype),
          "a recorded frame is real, but this one is {}", name_of(frames.dtype));
  require(geometry_ == Geometry::off_axis || !sideband.is_described(),
          "only an off-axis frame has a sideband");
  require(background.frames || !phase_only_, "dividing only the phase needs a background");
  if (background.dark) dark_ = mean_of(processor, *background.dark, "the dark frame", frame_size_);
  correction_.dark = dark_.data();
  Measured<Real> first =
      corrected(processor, processor.copy(planes_of(frames, 0, 1), "the frame"), "the frame");
  if (background.frames)
    background_ = corrected(processor, mean_of(processor, *background.frames, "the background", frame_size_),
                            "the background");

  Measured<Real>& source = background_ ? *background_ : first;
  if (geometry_ != Geometry::field && !sideband.periodic) level_mosaic(processor, source);
  if (geometry_ == Geometry::automatic || geometry_ == Geometry::off_axis) {
    const auto carrier =
        sideband.carrier ? sideband.carrier : rough_carrier(processor, source, sideband.periodic, warning);
    geometry_ = carrier ? Geometry::off_axis : Geometry::in_line;
    if (!carrier && background_ && find_sideband(processor, first, true))
      warn(warning,
           "the frame has fringes but the background has none, so it is taken as in line; unless the object "
           "is a grating, leave the background out, or give one with steady fringes");
    if (carrier) settle_wave(processor, source, *carrier, sideband, fits_background);
  }
  if (const Summary& own = first.summaries[0]; geometry_ == Geometry::in_line) {
    require(!phase_only_, "an in-line background has no phase");
    require(own.re > 0.5 * own.amplitude,
            "an in-line frame is an intensity, but this one has a mean of {} and reaches {}; the geometry "
            "\"field\" takes it as it is",
            own.re / own.count, own.least);
    level_ = own.re / own.count;
  }
  sideband.conjugate.value_or(false) ? conjugate(processor) : follow_wave(processor);
}

// Colour filters, and odd rows or columns, would pass for a carrier.
template <class Real>
void Recording<Real>::level_mosaic(const PlaneProcessor<Real>& processor, Measured<Real>& source) {
  const auto cells = processor.queue().reduce({4, {1, frame_size_.row / 2, frame_size_.col / 2}},
                                              SumCells<Real>{source.planes.planes()});
  std::array<double, 4> means{};
  std::ranges::transform(cells, means.begin(),
                         [](const Totals<3>& cell) { return cell.sum[1] / cell.sum[0]; });
  const auto& [count, sum, squares] = cells[0].sum;
  const double error = std::sqrt(std::max(squares / count - means[0] * means[0], 0.0) / count);
  const double common = (means[0] + means[1] + means[2] + means[3]) / 4;
  const auto [least, most] = std::ranges::minmax(means);
  has_mosaic_ = count >= 16 && least > 0 && most - least > std::max(0.01 * common, 8 * error);
  if (!has_mosaic_) return;
  correction_.even_rows = RowCol<double>{common / means[0], common / means[1]}.as<Real>();
  correction_.odd_rows = RowCol<double>{common / means[2], common / means[3]}.as<Real>();
  processor.queue().each(source.planes.batch(), Correct<Real>{source.planes.data(), nullptr,
                                                              correction_.even_rows, correction_.odd_rows});
  source = processor.measured(source.planes, "the frame", Gaps::allowed);
}

template <class Real>
std::optional<RowCol<double>> Recording<Real>::rough_carrier(const PlaneProcessor<Real>& processor,
                                                             const Measured<Real>& source, bool is_periodic,
                                                             const WarningCallback& warning) const {
  const auto peak = find_sideband(processor, source, geometry_ == Geometry::automatic && !background_);
  if (peak ? !is_periodic : geometry_ == Geometry::automatic) return peak;
  const Fields<Real> whole = processor.copy(source.planes);
  processor.queue().each(whole.batch(),
                         FillGaps<Real>{whole.data(), processor.queue().upload(source.means()).get()});
  const Carrier strongest = carrier_of(processor, whole, peak ? std::hypot(peak->row, peak->col) / 2 : 0.05);
  if (!peak) check_carrier(strongest, warning);
  return strongest.frequency;
}

template <class Real>
void Recording<Real>::settle_wave(const PlaneProcessor<Real>& processor, const Measured<Real>& source,
                                  RowCol<double> carrier, const Sideband& sideband, bool fits_background) {
  require(std::abs(carrier.row) <= 1 && std::abs(carrier.col) <= 1,
          "a carrier is in cycles per pixel, so it cannot be {}, {}", carrier.row, carrier.col);
  wave_ = {carrier};
  const auto radius = [&] { return sideband.radius ? *sideband.radius : usual_radius(wave_.carrier); };
  if (!sideband.periodic && (fits_background || !sideband.carrier)) {
    WaveFitter fitter(processor, source, carrier, radius());
    if (fits_background && sideband.aberration == Aberration::automatic) fitter.fit_aberration();
    sideband.carrier ? fitter.keep_carrier(carrier) : fitter.fit_carrier();
    if (fits_background && !background_) fitter.fit_level();
    wave_ = fitter.wave();
  }
  demodulator_.emplace(processor, frame_size_, radius(), sideband);
}

template <class Real>
void Recording<Real>::follow_wave(const PlaneProcessor<Real>& processor) {
  if (demodulator_) tuning_ = demodulator_->tuned(processor, wave_);
  if (background_)
    divisor_ = {processor,
                demodulator_ ? (*demodulator_)(processor, *background_, tuning_) : background_->planes,
                phase_only_};
  processor.queue().wait();
}

template <class Real>
void Recording<Real>::conjugate(const PlaneProcessor<Real>& processor) {
  wave_ = wave_.conjugate();
  is_conjugate_ = !is_conjugate_;
  follow_wave(processor);
}

template <class Real>
Measured<Real> Recording<Real>::corrected(const PlaneProcessor<Real>& processor, Fields<Real> frames,
                                          std::string_view name) const {
  require_same_size(frames.size, "the frame", frame_size_, "the first");
  Correct<Real> correction = correction_;
  correction.frames = frames.data();
  if (correction.dark != nullptr || has_mosaic_) processor.queue().each(frames.batch(), correction);
  return processor.measured(std::move(frames), name, Gaps::allowed);
}

template <class Real>
SensorFields<Real> Recording<Real>::fields_of(const PlaneProcessor<Real>& processor,
                                              const Measured<Real>& frames, const Divisor<Real>* own) const {
  engine::Queue& queue = processor.queue();
  const Divisor<Real>& divisor = own != nullptr ? *own : divisor_;
  SensorFields<Real> sensor{demodulator_ ? (*demodulator_)(processor, frames, tuning_) : frames.planes,
                            divisor.blind()};
  const Fields<Real>& fields = sensor.fields;
  if (frames.has_gaps()) {
    sensor.blind = processor.make(fields.items, fields.size);
    queue.each(fields.batch(),
               MarkHoles<Real>{sensor.blind.planes(), frames.planes.planes(), divisor.blind().data()});
  }
  if (divisor) divisor.divide(processor, fields);
  if (frames.has_gaps()) {
    // An empty gap would be an aperture on the sensor, whose fringes reach the measured pixels.
    queue.each(fields.batch(), Hide<Real>{fields.planes(), sensor.blind.data(), true});
    const auto levels = queue.upload(processor.measured(fields, "the frame", Gaps::allowed).means());
    queue.each(fields.batch(), FillGaps<Real>{fields.data(), levels.get()});
  }
  if (geometry_ == Geometry::in_line)
    queue.each(fields.batch(), Root<Real>{fields.data(), static_cast<Real>(divisor ? 1 : 1 / level_)});
  return sensor;
}

template class Recording<float>;
template class Recording<double>;

namespace {

Array fields_in(const ArrayView& frames, Geometry geometry, const Sideband& sideband,
                const Background& background, Form form, const Execution& execution) {
  return in_precision_of(frames.dtype, [&]<class Real>() {
    const PlaneProcessor<Real> processor(execution, frames.device);
    const Recording<Real> recording(processor, frames, geometry, sideband, background, execution.warning,
                                    false);
    const auto work = [&](const Fields<Real>& own) {
      return recording.fields_of(processor, recording.corrected(processor, own, "the frame")).fields;
    };
    return processor.map_planes(frames, "the frame", form, work, recording.field_size(),
                                geometry == Geometry::off_axis ? Gaps::allowed : Gaps::refused);
  });
}

}  // namespace

Array divide_background(const ArrayView& frames, const Background& background, const Execution& execution) {
  require(background.frames.has_value(), "a background is needed");
  const bool is_real =
      std::ranges::none_of(std::array{std::optional(frames), background.frames, background.dark},
                           [](const auto& array) { return array && is_complex(array->dtype); });
  return fields_in(frames, Geometry::field, {}, background, is_real ? Form::real : Form::complex, execution);
}

Array demodulate(const ArrayView& frames, const Sideband& sideband, const Background& background,
                 const Execution& execution) {
  return fields_in(frames, Geometry::off_axis, sideband, background, Form::complex, execution);
}

}  // namespace wavefold::holography
