#pragma once

#include "holography/kernels/sensor.hpp"
#include "holography/plane_processor.hpp"

namespace wavefold::holography {

/// Takes the disc about a reference wave out of frames of one size, on any processor of its device.
template <class Real>
class Demodulator {
 public:
  /// Of the sideband, `soft`, `crop` and `periodic` count.
  Demodulator(const PlaneProcessor<Real>& processor, Pair size, double radius, const Sideband& sideband);

  [[nodiscard]] double radius() const { return radius_; }
  [[nodiscard]] Pair field_size() const { return field_size_; }
  [[nodiscard]] Fields<Real> operator()(const PlaneProcessor<Real>& processor, const Measured<Real>& frames,
                                        const ReferenceWave& wave) const;

 private:
  [[nodiscard]] Fields<Real> of_periodic(const PlaneProcessor<Real>& processor, const Measured<Real>& frames,
                                         RowCol<double> carrier) const;
  /// See `Heterodyne`.
  [[nodiscard]] Fields<Real> filtered(const PlaneProcessor<Real>& processor, const Fields<Real>& frames,
                                      const Complex<Real>* means, const ReferenceWave& wave) const;

  double radius_;
  double blur_;
  bool is_periodic_;
  Pair field_size_;
  Pair padded_size_;
  Pair block_size_;  ///< The field, with its padding.
  Fields<Real> support_;
};

extern template class Demodulator<float>;
extern template class Demodulator<double>;

}  // namespace wavefold::holography
