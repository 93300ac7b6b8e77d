#pragma once

// Coarse copies of planes on the host, and what is decided from them.

#include "holography/plane_processor.hpp"

namespace wavefold::holography {

struct HostPlane {
  Pair size;
  std::vector<std::complex<double>> values;
};

/// Every `step`-th pixel of the corner of each field.
template <class Real>
std::vector<HostPlane> samples_of(const PlaneProcessor<Real>& processor, const Fields<Real>& fields,
                                  Pair corner, int step) {
  const Fields<Real> coarse = processor.subsampled(fields, corner, step);
  const std::vector<Complex<Real>> all = processor.queue().download(coarse.data(), coarse.batch().voxels());
  std::vector planes(fields.items, HostPlane{coarse.size, {}});
  for (auto next = all.begin(); HostPlane& plane : planes) {
    plane.values.resize(coarse.batch().voxels_per_item());
    for (std::complex<double>& value : plane.values) {
      value = {next->re, next->im};
      ++next;
    }
  }
  return planes;
}

/// The step that leaves about so many samples. It is odd, so that it meets every pixel of a sensor's cell.
inline int step_for(Pair size, double samples) {
  return static_cast<int>(std::sqrt(1.0 * size.row * size.col / samples)) | 1;
}

/// Of the real parts that are not NaN.
double median_of(const HostPlane& plane);

/// The indices of the outer tenth of the lit area: the border, or the inside of an aperture's edge.
std::vector<std::size_t> background_pixels(const HostPlane& field);

struct PhaseSamples {
  PhaseSamples(const HostPlane& field, HostPlane own);

  /// The background's median phase, or its median change from another frame's.
  [[nodiscard]] double level(const PhaseSamples* before) const;

  double light;  ///< The mean amplitude.
  std::vector<std::size_t> background;
  HostPlane phase;
};

/// Keeps a series' background near 0 at first, and then near that of the last lit frame.
class PhaseAnchor {
 public:
  /// Gives the whole turns, in radians, to take off the next frame.
  double take(PhaseSamples samples);

 private:
  std::optional<PhaseSamples> last_;
};

/// Whether a clear object lies plainly below its background, as cells do in the wrong sideband. There is no
/// answer if the phase is flat.
std::optional<bool> is_negative(const HostPlane& field, const HostPlane& phase);

}  // namespace wavefold::holography
