#include "holography/demodulator.hpp"

#include <numeric>

#include "engine/lengths.hpp"
#include "holography/kernels/spectra.hpp"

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
    : radius_(radius), blur_(sideband.soft ? radius / 5 : 0), is_periodic_(sideband.periodic) {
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
  if (!is_periodic_) support_ = filtered(processor, processor.filled(size, 1), nullptr, {});
}

template <class Real>
Fields<Real> Demodulator<Real>::filtered(const PlaneProcessor<Real>& processor, const Fields<Real>& frames,
                                         const Complex<Real>* means, const ReferenceWave& wave) const {
  const Fields<Real> padded = processor.make(frames.items, padded_size_);
  processor.queue().each(padded.batch(), Heterodyne<Real>{padded.data(), frames.planes(), means, wave});
  processor.transform(padded, Sign::forward);
  Fields<Real> blocks = block_size_ == padded_size_ ? padded : processor.make(frames.items, block_size_);
  processor.queue().each(blocks.batch(),
                         CutSideband<Real>{blocks.planes(), padded.planes(), {}, {}, radius_, blur_, true});
  processor.transform(blocks, Sign::inverse);
  return blocks;
}

template <class Real>
Fields<Real> Demodulator<Real>::of_periodic(const PlaneProcessor<Real>& processor,
                                            const Measured<Real>& frames, RowCol<double> carrier) const {
  const Fields<Real> spectra = processor.copy(frames.planes);
  if (frames.has_gaps())
    processor.queue().each(spectra.batch(),
                           FillGaps<Real>{spectra.data(), processor.queue().upload(frames.means()).get()});
  const Pair size = spectra.size;
  const RowCol<double> in_bins{carrier.row * size.row, carrier.col * size.col};
  const Pair bin = RowCol<double>{std::round(in_bins.row), std::round(in_bins.col)}.as<int>();
  Fields<Real> fields = processor.make(spectra.items, field_size_);
  processor.transform(spectra, Sign::forward);
  processor.queue().each(fields.batch(), CutSideband<Real>{fields.planes(),
                                                           spectra.planes(),
                                                           {wrap(bin.row, size.row), wrap(bin.col, size.col)},
                                                           carrier,
                                                           radius_,
                                                           blur_,
                                                           false});
  processor.transform(fields, Sign::inverse);
  // What is left of the carrier is a fraction of a bin.
  processor.modulate(fields, [&](auto axis, int index) {
    return turned<double>((axis(bin) - axis(in_bins)) * index / axis(field_size_));
  });
  return fields;
}

template <class Real>
Fields<Real> Demodulator<Real>::operator()(const PlaneProcessor<Real>& processor,
                                           const Measured<Real>& frames, const ReferenceWave& wave) const {
  if (is_periodic_) return of_periodic(processor, frames, wave.carrier);
  engine::Queue& queue = processor.queue();
  const Scratch<Complex<Real>> means = queue.upload(frames.means());
  const Fields<Real> blocks =
      filtered(processor, without_hot_pixels(processor, frames, means.get()), means.get(), wave);
  const Fields<Real> supports =
      frames.has_gaps() ? filtered(processor, frames.planes, nullptr, {}) : support_;
  Fields<Real> fields = processor.make(blocks.items, field_size_);
  queue.each(fields.batch(),
             OverSupport<Real>{fields.data(), blocks.planes(), supports.planes(), frames.has_gaps()});
  return fields;
}

template class Demodulator<float>;
template class Demodulator<double>;

}  // namespace wavefold::holography
