#pragma once

#include "holography/kernels/sensor.hpp"
#include "holography/kernels/spectra.hpp"
#include "holography/plane_processor.hpp"

namespace wavefold::holography {

/// Takes the disc about a reference wave out of frames of one size, on any processor of its device.
template <class Real>
class Demodulator {
 public:
  /// The tables for one wave.
  struct Tuning {
    RowCol<double> carrier;
    Fields<Real> wave;    ///< Unless the frames are periodic.
    SidebandBlock block;  ///< If they are, like the weights.
    Scratch<Real> weights;
  };

  /// Of the sideband, `soft`, `crop` and `periodic` count.
  Demodulator(const PlaneProcessor<Real>& processor, Pair size, double radius, const Sideband& sideband);

  [[nodiscard]] double radius() const { return radius_; }
  [[nodiscard]] Pair field_size() const { return field_size_; }
  /// Other processors may use it once this one has waited.
  [[nodiscard]] Tuning tuned(const PlaneProcessor<Real>& processor, const ReferenceWave& wave) const;
  [[nodiscard]] Fields<Real> operator()(const PlaneProcessor<Real>& processor, const Measured<Real>& frames,
                                        const Tuning& tuning) const;

 private:
  [[nodiscard]] Fields<Real> of_periodic(const PlaneProcessor<Real>& processor, const Measured<Real>& frames,
                                         const Tuning& tuning) const;
  /// Filters what `Heterodyne` loads, into the corners of the blocks that it gives or for a store hook.
  template <class... Store>
  Fields<Real> filter(const PlaneProcessor<Real>& processor, const Heterodyne<Real>& load, int items,
                      const Store&... store) const;
  [[nodiscard]] Fields<Real> support_of(const PlaneProcessor<Real>& processor,
                                        const Fields<Real>& frames) const {
    return filter(processor, {frames.planes(), nullptr, nullptr}, frames.items);
  }
  [[nodiscard]] Scratch<Real> weights_of(const PlaneProcessor<Real>& processor, SidebandBlock block,
                                         RowCol<double> carrier) const;

  double radius_;
  double blur_;
  bool is_periodic_;
  Pair frame_size_;
  Pair field_size_;
  Pair padded_size_;
  Pair block_size_;        ///< The field, with its padding.
  Scratch<Real> weights_;  ///< Of a block about the origin.
  Fields<Real> support_;
};

extern template class Demodulator<float>;
extern template class Demodulator<double>;

}  // namespace wavefold::holography
