#pragma once

#include "holography/demodulator.hpp"
#include "holography/divisor.hpp"

namespace wavefold::holography {

template <class Real>
struct SensorFields {
  Fields<Real> fields;
  Fields<Real> blind{};  ///< NaN where they are not measured, and else 0: one plane, one each, or none.
};

/// How one set-up's frames become fields on the sensor, on any processor of its device.
template <class Real>
class Recording {
 public:
  /// It settles what is not given on the background, or else on the first of the frames. Unless it
  /// `fits_background`, the field keeps its aberration and the level of its phase.
  Recording(const PlaneProcessor<Real>& processor, const ArrayView& frames, Geometry geometry,
            const Sideband& sideband, const Background& background, const WarningCallback& warning,
            bool fits_background = true);

  [[nodiscard]] Geometry geometry() const { return geometry_; }
  [[nodiscard]] std::optional<ReferenceWave> wave() const {
    return demodulator_ ? std::optional(wave_) : std::nullopt;
  }
  [[nodiscard]] bool is_conjugate() const { return is_conjugate_; }
  [[nodiscard]] bool has_mosaic() const { return has_mosaic_; }
  /// The highest frequency of a field, in cycles per pixel of the frame.
  [[nodiscard]] double radius() const { return demodulator_ ? std::min(demodulator_->radius(), 0.5) : 0.5; }
  [[nodiscard]] Pair frame_size() const { return frame_size_; }
  [[nodiscard]] Pair field_size() const { return demodulator_ ? demodulator_->field_size() : frame_size_; }

  /// From now on it takes the other sideband.
  void conjugate(const PlaneProcessor<Real>& processor);
  /// Takes the dark frame and the sensor's mosaic out of frames, in place.
  [[nodiscard]] Measured<Real> corrected(const PlaneProcessor<Real>& processor, Fields<Real> frames,
                                         std::string_view name) const;
  /// Of corrected frames, which are spent. `own` replaces the background.
  [[nodiscard]] SensorFields<Real> fields_of(const PlaneProcessor<Real>& processor,
                                             const Measured<Real>& frames,
                                             const Divisor<Real>* own = nullptr) const;

 private:
  void level_mosaic(const PlaneProcessor<Real>& processor, Measured<Real>& source);
  [[nodiscard]] std::optional<RowCol<double>> rough_carrier(const PlaneProcessor<Real>& processor,
                                                            const Measured<Real>& source, bool is_periodic,
                                                            const WarningCallback& warning) const;
  void settle_wave(const PlaneProcessor<Real>& processor, const Measured<Real>& source,
                   RowCol<double> carrier, const Sideband& sideband, bool fits_background);
  void follow_wave(const PlaneProcessor<Real>& processor);

  Geometry geometry_;
  Pair frame_size_;
  bool phase_only_;
  Fields<Real> dark_;
  Correct<Real> correction_{};
  bool has_mosaic_ = false;
  std::optional<Measured<Real>> background_;  ///< Corrected.
  Divisor<Real> divisor_;
  std::optional<Demodulator<Real>> demodulator_;
  typename Demodulator<Real>::Tuning tuning_{};
  ReferenceWave wave_;
  bool is_conjugate_ = false;
  double level_ = 1;  ///< Of an in-line frame with no background.
};

extern template class Recording<float>;
extern template class Recording<double>;

}  // namespace wavefold::holography
