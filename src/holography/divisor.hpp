#pragma once

#include "holography/kernels/sensor.hpp"
#include "holography/plane_processor.hpp"

namespace wavefold::holography {

/// A background, by which any processor of its device divides fields. Where it is under a tenth of its mean,
/// the ratio goes over to its usual level.
template <class Real>
class Divisor {
 public:
  Divisor() = default;
  /// It takes over the background's memory.
  Divisor(const PlaneProcessor<Real>& processor, Fields<Real> background, bool phase_only)
      : background_(std::move(background)) {
    const Summary own = processor.summarize(background_);
    require(own.amplitude > 0, "the background is all zeros, or equals the dark frame");
    const auto scale = static_cast<Real>(own.count / own.amplitude);
    scale_ = phase_only ? 1 : scale;
    engine::Queue& queue = processor.queue();
    if (queue.reduce(background_.batch(), NormalizeBackground<Real>{background_.data(), scale, phase_only})[0]
            .sum[0] == 0)
      return;
    blind_ = processor.make(1, background_.size);
    queue.each(blind_.batch(), MarkWeak<Real>{blind_.data(), background_.planes()});
  }

  explicit operator bool() const { return background_.data() != nullptr; }
  /// NaN where nothing can be measured, and else 0. It is absent if the background is nowhere weak.
  [[nodiscard]] const Fields<Real>& blind() const { return blind_; }

  void divide(const PlaneProcessor<Real>& processor, const Fields<Real>& fields) const {
    engine::Queue& queue = processor.queue();
    Scratch<Complex<Real>> levels;
    if (blind_.data() != nullptr) {
      std::vector<Complex<Real>> each;
      for (const auto& [sum] :
           queue.reduce(fields.batch(), FitLevel<Real>{fields.data(), background_.data()}))
        each.push_back(narrowed<Real>(scaled(Complex<double>{sum[0], sum[1]}, sum[2] > 0 ? 1 / sum[2] : 0)));
      levels = queue.upload(each);
    }
    queue.each(fields.batch(), Divide<Real>{fields.data(), background_.data(), levels.get(), scale_});
  }

 private:
  Fields<Real> background_;  ///< With a mean modulus of 1.
  Fields<Real> blind_;
  Real scale_ = 1;
};

}  // namespace wavefold::holography
