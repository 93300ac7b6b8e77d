#include "holography/recording.hpp"

#include "engine/lengths.hpp"
#include "holography/kernels/spectra.hpp"
#include "holography/stages.hpp"

namespace wavefold::holography {

template <class Real>
Divisor<Real>::Divisor(const PlaneProcessor<Real>& processor, const Background& background, Pair size)
    : phase_only(background.phase_only) {
  const auto mean_of = [&](const std::optional<ArrayView>& stack, std::string_view name) {
    if (!stack) return Fields<Real>{};
    require_same_size(plane_size(stack->shape, name), name, size, "the frame");
    const int count = plane_count(stack->shape);
    return processor.combine(processor.bring(*stack), std::vector(count, Complex<double>{1.0 / count, 0}),
                             name);
  };
  dark = mean_of(background.dark, "the dark frame");
  field = mean_of(background.frames, "the background");
  require(field.data() != nullptr || !phase_only, "dividing only the phase needs a background");
  if (field.data() != nullptr) subtract_dark(processor, field);
}

template <class Real>
void Divisor<Real>::measure(const PlaneProcessor<Real>& processor) {
  if (field.data() == nullptr) return;
  const Summary own = processor.summarize(field);
  require(own.amplitude > 0, "the background is all zeros, or equals the dark frame");
  least = static_cast<Real>(1e-6 * own.amplitude / own.count);
}

template <class Real>
void Divisor<Real>::subtract_dark(const PlaneProcessor<Real>& processor, const Fields<Real>& frames) const {
  if (dark.data() != nullptr)
    processor.queue().each(frames.batch(), Correct<Real>{frames.data(), dark.data(), nullptr});
}

template <class Real>
void Divisor<Real>::divide(const PlaneProcessor<Real>& processor, const Fields<Real>& fields) const {
  if (field.data() != nullptr)
    processor.queue().each(fields.batch(),
                           Correct<Real>{fields.data(), nullptr, field.data(), least, phase_only});
}

template <class Real>
Recording<Real>::Recording(const PlaneProcessor<Real>& processor, const ArrayView& frames, Geometry geometry,
                           const Sideband& sideband, const Background& background,
                           const WarningCallback& warning)
    : geometry_(geometry),
      frame_size_(plane_size(frames.shape, "the frame")),
      divisor_(processor, background, frame_size_) {
  const bool has_sideband = sideband.is_described();
  const bool has_background = background.frames.has_value();
  if (geometry_ == Geometry::automatic && is_complex(frames.dtype)) geometry_ = Geometry::field;
  if (geometry_ == Geometry::automatic && has_sideband) geometry_ = Geometry::off_axis;
  require(geometry_ == Geometry::field || !is_complex(frames.dtype),
          "a recorded frame is real, but this one is {}", name_of(frames.dtype));
  require(geometry_ == Geometry::off_axis || !has_sideband, "only an off-axis frame has a sideband");

  const Fields<Real> first = processor.load(planes_of(frames, 0, 1), "the frame");
  divisor_.subtract_dark(processor, first);
  const Summary own = processor.summarize(first);
  if (sideband.carrier) {
    choose_sideband(*sideband.carrier, sideband);
  } else if (geometry_ == Geometry::automatic || geometry_ == Geometry::off_axis) {
    const Carrier found = carrier_of(processor, has_background ? processor.copy(divisor_.field) : first);
    if (geometry_ == Geometry::off_axis) check_carrier(found, warning);
    if (geometry_ == Geometry::automatic)
      geometry_ = found.stands_out() ? Geometry::off_axis : Geometry::in_line;
    if (geometry_ == Geometry::off_axis) choose_sideband(found.frequency, sideband);
  }
  if (geometry_ == Geometry::in_line) {
    require(!background.phase_only, "an in-line background has no phase");
    require(own.re > 0.5 * own.amplitude,
            "an in-line frame is an intensity, but this one has a mean of {} and reaches {}; the geometry "
            "\"field\" takes it as it is",
            own.re / own.count, own.least);
    if (!has_background) level_ = own.re / own.count;
  }
  if (carrier_ && has_background) divisor_.field = demodulated(processor, divisor_.field);
  divisor_.measure(processor);
  processor.queue().wait();
}

template <class Real>
void Recording<Real>::choose_sideband(RowCol<double> carrier, const Sideband& sideband) {
  require(std::abs(carrier.row) <= 1 && std::abs(carrier.col) <= 1,
          "a carrier is in cycles per pixel, so it cannot be {}, {}", carrier.row, carrier.col);
  carrier_ = sideband.conjugate ? carrier * -1.0 : carrier;
  radius_ = sideband.radius.value_or(std::hypot(carrier.row, carrier.col) / 3);
  require(radius_ > 0 && radius_ <= 1,
          "the sideband's radius must be above 0 and at most 1 cycle per pixel, not {}", radius_);
  blur_ = sideband.soft ? radius_ / 5 : 0;
  const auto block = [&](int length) {
    return std::min(
        length, engine::fast_length(2 * static_cast<int>(std::lround((radius_ + 3 * blur_) * length)) + 2));
  };
  if (sideband.crop) field_size_ = {block(frame_size_.row), block(frame_size_.col)};
}

template <class Real>
Fields<Real> Recording<Real>::demodulated(const PlaneProcessor<Real>& processor,
                                          const Fields<Real>& frames) const {
  const RowCol<double> carrier = carrier_.value_or(RowCol<double>{});
  const RowCol<double> in_bins{carrier.row * frame_size_.row, carrier.col * frame_size_.col};
  const Pair bin = RowCol<double>{std::round(in_bins.row), std::round(in_bins.col)}.as<int>();
  Fields<Real> fields = processor.make(frames.items, field_size_);
  processor.transform(frames, Sign::forward);
  processor.queue().each(fields.batch(),
                         CutSideband<Real>{fields.planes(),
                                           frames.planes(),
                                           {wrap(bin.row, frame_size_.row), wrap(bin.col, frame_size_.col)},
                                           carrier,
                                           radius_,
                                           blur_});
  processor.transform(fields, Sign::inverse);
  // What is left of the carrier is a fraction of a bin.
  processor.modulate(fields, [&](auto axis, int index) {
    return turned<double>((axis(bin) - axis(in_bins)) * index / axis(field_size_));
  });
  return fields;
}

template <class Real>
Fields<Real> Recording<Real>::fields_of(const PlaneProcessor<Real>& processor, Fields<Real> frames) const {
  require_same_size(frames.size, "the frame", frame_size_, "the first");
  divisor_.subtract_dark(processor, frames);
  if (carrier_) frames = demodulated(processor, frames);
  divisor_.divide(processor, frames);
  if (geometry_ == Geometry::in_line)
    processor.queue().each(frames.batch(), Root<Real>{frames.data(), static_cast<Real>(1 / level_)});
  return frames;
}

template class Recording<float>;
template class Recording<double>;

Array divide_background(const ArrayView& frames, const Background& background, const Execution& execution) {
  require(background.frames.has_value(), "a background is needed");
  const bool is_real =
      std::ranges::none_of(std::array{std::optional(frames), background.frames, background.dark},
                           [](const auto& array) { return array && is_complex(array->dtype); });
  return in_precision_of(frames.dtype, [&]<class Real>() {
    const PlaneProcessor<Real> processor(execution, frames.device);
    const Recording<Real> recording(processor, frames, Geometry::field, {}, background, execution.warning);
    return processor.map_planes(frames, "the frame", is_real ? Form::real : Form::complex,
                                [&](const Fields<Real>& own) { return recording.fields_of(processor, own); });
  });
}

RecordedField recorded_field(const ArrayView& frames, Geometry geometry, const Sideband& sideband,
                             const Background& background, const Execution& execution) {
  return in_precision_of(frames.dtype, [&]<class Real>() {
    const PlaneProcessor<Real> processor(execution, frames.device);
    const Recording<Real> recording(processor, frames, geometry, sideband, background, execution.warning);
    const auto work = [&](const Fields<Real>& own) { return recording.fields_of(processor, own); };
    return RecordedField{
        processor.map_planes(frames, "the frame", Form::complex, work, recording.field_size()),
        recording.geometry(), recording.carrier()};
  });
}

Array demodulate(const ArrayView& frames, const Sideband& sideband, const Background& background,
                 const Execution& execution) {
  return recorded_field(frames, Geometry::off_axis, sideband, background, execution).field;
}

}  // namespace wavefold::holography
