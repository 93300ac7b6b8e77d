#include "holography/demodulator.hpp"

#include <numeric>

#include "engine/lengths.hpp"

namespace wavefold::holography {
namespace {

/// At least `margin` longer, and such that it holds a whole number of the field's pixels too.
int padded_length(int frame, int field, int margin) {
  const int unit = frame / std::gcd(frame, field);
  const int least = frame + ceil_div(margin, unit) * unit;
  for (int length = least; length <= least + frame / 2; length += unit) {
    if (engine::fast_length(length) == length) return length;
  }
  return least;
}

/// A hot pixel would be a point in focus on the sensor. It stands over 8 deviations above the mean.
template <class Real>
Fields<Real> without_hot_pixels(const PlaneProcessor<Real>& processor, const Measured<Real>& frames,
                                const Complex<Real>* means) {
  std::vector<Real> limits;
  bool may_have_any = false;
  for (const Summary& own : frames.summaries) {
    const double mean = own.re / own.count;
    const double limit = mean + 8 * std::sqrt(own.squares / own.count - mean * mean);
    limits.push_back(static_cast<Real>(limit));
    may_have_any = may_have_any || own.most > limit;
  }
  if (!may_have_any) return frames.planes;
  Fields<Real> calmed = processor.make(frames.planes.items, frames.planes.size);
  processor.queue().each(calmed.batch(), CalmHotPixels<Real>{calmed.data(), frames.planes.planes(), means,
                                                             processor.queue().upload(limits).get()});
  return calmed;
}

}  // namespace

template <class Real>
Demodulator<Real>::Demodulator(const PlaneProcessor<Real>& processor, Pair size, double radius,
                               const Sideband& sideband)
    : radius_(radius),
      blur_(sideband.soft ? radius / 5 : 0),
      is_periodic_(sideband.periodic),
      frame_size_(size) {
  require(radius > 0 && radius <= 1,
          "the sideband's radius must be above 0 and at most 1 cycle per pixel, not {}", radius);
  for (const auto axis : {&Pair::row, &Pair::col}) {
    const int length = size.*axis;
    const int block =
        engine::fast_length(2 * static_cast<int>(std::lround((radius + 3 * blur_) * length)) + 2);
    field_size_.*axis = sideband.crop ? std::min(length, block) : length;
    // The disc's ringing has died down over four of its periods.
    padded_size_.*axis = padded_length(length, field_size_.*axis,
                                       static_cast<int>(std::min<double>(std::ceil(4 / radius), length)));
    block_size_.*axis = static_cast<int>(std::int64_t{padded_size_.*axis} * field_size_.*axis / length);
  }
  if (is_periodic_) return;
  weights_ = weights_of(processor, {block_size_, padded_size_, {}}, {});
  support_ = support_of(processor, processor.filled(size, 1));
}

template <class Real>
Scratch<Real> Demodulator<Real>::weights_of(const PlaneProcessor<Real>& processor, SidebandBlock block,
                                            RowCol<double> carrier) const {
  const Batch batch{1, {1, block.size.row, block.size.col}};
  Scratch<Real> weights = processor.queue().template allocate<Real>(batch.voxels());
  processor.queue().each(
      batch, TabulateSideband<Real>{weights.get(), block, carrier, radius_, blur_, !is_periodic_});
  return weights;
}

template <class Real>
auto Demodulator<Real>::tuned(const PlaneProcessor<Real>& processor, const ReferenceWave& wave) const
    -> Tuning {
  Tuning tuning{.carrier = wave.carrier, .wave = {}, .block = {}, .weights = {}};
  if (is_periodic_) {
    const auto bin = [](double frequency, int length) {
      return wrap(static_cast<int>(std::lround(frequency * length)), length);
    };
    tuning.block = {field_size_,
                    frame_size_,
                    {bin(wave.carrier.row, frame_size_.row), bin(wave.carrier.col, frame_size_.col)}};
    tuning.weights = weights_of(processor, tuning.block, wave.carrier);
  } else {
    tuning.wave = processor.make(1, frame_size_);
    processor.queue().each(tuning.wave.batch(), TabulateWave<Real>{tuning.wave.planes(), wave});
  }
  return tuning;
}

template <class Real>
template <class... Store>
Fields<Real> Demodulator<Real>::filter(const PlaneProcessor<Real>& processor, const Heterodyne<Real>& load,
                                       int items, const Store&... store) const {
  const Fields<Real> padded = processor.make(items, padded_size_);
  processor.transform(padded, Sign::forward, {.load = load, .band = blur_ > 0 ? INFINITY : 1.001 * radius_});
  Fields<Real> blocks = block_size_ == padded_size_ ? padded : processor.make(items, block_size_);
  const CutSideband<Real> cut{padded.planes(), {block_size_, padded_size_, {}}, weights_.get()};
  processor.transform(blocks, Sign::inverse, {.load = cut, .size = field_size_}, store...);
  return blocks;
}

template <class Real>
Fields<Real> Demodulator<Real>::of_periodic(const PlaneProcessor<Real>& processor,
                                            const Measured<Real>& frames, const Tuning& tuning) const {
  const Fields<Real> spectra = processor.copy(frames.planes);
  if (frames.has_gaps())
    processor.queue().each(spectra.batch(),
                           FillGaps<Real>{spectra.data(), processor.queue().upload(frames.means()).get()});
  Fields<Real> fields = processor.make(spectra.items, field_size_);
  processor.transform(spectra, Sign::forward);
  processor.transform(fields, Sign::inverse,
                      {.load = CutSideband<Real>{spectra.planes(), tuning.block, tuning.weights.get()}});
  // What is left of the carrier is a fraction of a bin.
  processor.modulate(fields, [&](auto axis, int index) {
    const double in_bins = axis(tuning.carrier) * axis(frame_size_);
    return turned<double>((std::round(in_bins) - in_bins) * index / axis(field_size_));
  });
  return fields;
}

template <class Real>
Fields<Real> Demodulator<Real>::operator()(const PlaneProcessor<Real>& processor,
                                           const Measured<Real>& frames, const Tuning& tuning) const {
  if (is_periodic_) return of_periodic(processor, frames, tuning);
  const Scratch<Complex<Real>> means = processor.queue().upload(frames.means());
  const Fields<Real> calm = without_hot_pixels(processor, frames, means.get());
  const Fields<Real> supports = frames.has_gaps() ? support_of(processor, frames.planes) : support_;
  Fields<Real> fields = processor.make(calm.items, field_size_);
  filter(processor, {calm.planes(), means.get(), tuning.wave.data()}, calm.items,
         OverSupport<Real>{fields.data(), supports.planes(), frames.has_gaps()});
  return fields;
}

template class Demodulator<float>;
template class Demodulator<double>;

}  // namespace wavefold::holography
