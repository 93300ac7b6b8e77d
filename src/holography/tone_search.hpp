#pragma once

// The default search for the focus, which needs no metric and no interval (see
// "holography/kernels/tones.hpp").

#include "holography/kernels/tones.hpp"
#include "holography/plane_processor.hpp"
#include "holography/tone_bands.hpp"

namespace wavefold::holography {

/// The depth at which a collimated beam would give the same hologram, and back.
inline double as_collimated(double depth, const Optics& optics) {
  return depth * optics.magnification(-depth);
}
inline double from_collimated(double depth, const Optics& optics) {
  return depth * optics.magnification(depth);
}
/// Of a collimated beam. Without an interval, an object lies anywhere, but before the sensor if there is a
/// source.
DepthRange range_of(const std::optional<Interval>& interval, const Optics& optics);
/// The same focus in the depths of these optics.
Focus from_collimated(Focus focus, const Optics& optics);

/// For fields of one size, on any processor. Its depths are those of a collimated beam.
template <class Real>
class ToneSearch {
 public:
  /// The fields have signal up to the frequency `finest`. In line, they are real.
  ToneSearch(Pair size, const Optics& optics, double finest, bool is_in_line);

  [[nodiscard]] bool is_in_line() const { return is_in_line_; }
  /// Only the pixels that are needed, with a mean modulus of 1. Amplitudes become intensities if it
  /// `squares`.
  [[nodiscard]] Fields<Real> reduced(const PlaneProcessor<Real>& processor, const Fields<Real>& fields,
                                     bool squares) const;
  /// Of reduced fields.
  [[nodiscard]] std::vector<Tone> tones(const PlaneProcessor<Real>& processor, const Fields<Real>& images,
                                        DepthRange range) const;
  /// Judges the tone of one reduced field, and checks a weak one on images of the object.
  [[nodiscard]] Focus settle(const PlaneProcessor<Real>& processor, const Fields<Real>& image,
                             const Tone& tone, const DepthRange& range) const;

 private:
  class Images;

  /// The spectra of the images' contrast, and whether each has any.
  [[nodiscard]] std::pair<Fields<Real>, std::vector<bool>> contrast_of(const PlaneProcessor<Real>& processor,
                                                                       const Fields<Real>& images) const;
  [[nodiscard]] Batch quadrant(int items, double top) const;
  [[nodiscard]] std::vector<RadialTrend> trends_of(const PlaneProcessor<Real>& processor,
                                                   const Fields<Real>& spectra) const;
  /// Each item's bands, one item after the other.
  [[nodiscard]] std::vector<ToneBand> bands_of(const PlaneProcessor<Real>& processor,
                                               const Fields<Real>& spectra) const;
  /// The nearest peak of the alignment, with the scores on the way, unless that only rises.
  [[nodiscard]] std::optional<Focus> climb(Images& images, const Focus& start) const;
  /// Of a weak tone and its rivals, the one whose images are best aligned; or else the tone as it is.
  [[nodiscard]] Focus best_aligned(Images& images, const Tone& tone, const DepthRange& range) const;
  /// Moves a focus from the caustics of round objects to their own plane.
  [[nodiscard]] Focus without_caustics(Images& images, Focus focus, const DepthRange& range) const;

  bool is_in_line_;
  int step_;
  Pair size_;  ///< Of a reduced field, like the next.
  Optics optics_;
  double unit_;  ///< The larger pitch.
  double side_;  ///< The shorter one, in that unit.
  ToneGrid grid_;
  std::vector<double> tops_;  ///< The bands' limits, in falling half octaves.
  std::vector<Real> tapers_;  ///< For the rows and then the columns, like the next two.
  std::vector<Real> blurs_;
  std::vector<Real> covers_;
};

extern template class ToneSearch<float>;
extern template class ToneSearch<double>;

}  // namespace wavefold::holography
