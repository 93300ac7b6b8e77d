#pragma once

#include "holography/plane_processor.hpp"

namespace wavefold::holography {

/// A background on a processor, ready to be taken from frames there, or on another processor of that device.
template <class Real>
struct Divisor {
  Fields<Real> dark;
  Fields<Real> field;  ///< Less the dark frame.
  bool phase_only;
  Real least = 0;

  Divisor(const PlaneProcessor<Real>& processor, const Background& background, Pair size);
  /// Once `field` is final.
  void measure(const PlaneProcessor<Real>& processor);
  void subtract_dark(const PlaneProcessor<Real>& processor, const Fields<Real>& frames) const;
  void divide(const PlaneProcessor<Real>& processor, const Fields<Real>& fields) const;
};

/// How one set-up's frames become fields on the sensor.
template <class Real>
class Recording {
 public:
  /// It settles what is not given on the first of the frames.
  Recording(const PlaneProcessor<Real>& processor, const ArrayView& frames, Geometry geometry,
            const Sideband& sideband, const Background& background, const WarningCallback& warning);

  [[nodiscard]] Geometry geometry() const { return geometry_; }
  [[nodiscard]] std::optional<RowCol<double>> carrier() const { return carrier_; }
  /// The frame's pixels to the finest period that the field has.
  [[nodiscard]] double resolution() const { return carrier_ ? 1 / radius_ : 0; }
  [[nodiscard]] Pair frame_size() const { return frame_size_; }
  [[nodiscard]] Pair field_size() const { return field_size_; }
  /// The frames are spent.
  [[nodiscard]] Fields<Real> fields_of(const PlaneProcessor<Real>& processor, Fields<Real> frames) const;

 private:
  void choose_sideband(RowCol<double> carrier, const Sideband& sideband);
  [[nodiscard]] Fields<Real> demodulated(const PlaneProcessor<Real>& processor,
                                         const Fields<Real>& frames) const;

  Geometry geometry_;
  Pair frame_size_;
  Pair field_size_ = frame_size_;
  Divisor<Real> divisor_;
  std::optional<RowCol<double>> carrier_;
  double radius_ = 0;
  double blur_ = 0;
  double level_ = 1;  ///< Of an in-line frame with no background.
};

extern template class Recording<float>;
extern template class Recording<double>;

}  // namespace wavefold::holography
