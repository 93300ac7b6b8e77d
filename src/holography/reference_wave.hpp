#pragma once

#include "holography/demodulator.hpp"

namespace wavefold::holography {

/// Fits a reference wave to what a frame has about its object. It holds the processor and the frame.
template <class Real>
class WaveFitter {
 public:
  WaveFitter(const PlaneProcessor<Real>& processor, const Measured<Real>& frame, RowCol<double> carrier,
             double radius);

  /// Adds the quadric, and its slope at the middle, if that fits the outermost lit ring far better than a
  /// plane.
  void fit_aberration();
  /// Adds the strongest plane wave of the background.
  void fit_carrier();
  /// Replaces the carrier that the fits gave.
  void keep_carrier(RowCol<double> carrier);
  /// Adds the background's mean phase.
  void fit_level();
  [[nodiscard]] const ReferenceWave& wave() const { return wave_; }

 private:
  /// The sideband about the wave as it is.
  const Fields<Real>& field();

  const PlaneProcessor<Real>& processor_;
  const Measured<Real>& frame_;
  Demodulator<Real> demodulator_;
  int step_;  ///< Between the pixels that the sideband needs.
  ReferenceWave wave_;
  Fields<Real> field_;
};

extern template class WaveFitter<float>;
extern template class WaveFitter<double>;

}  // namespace wavefold::holography
