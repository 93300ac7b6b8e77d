#pragma once

#include <complex>
#include <cstdint>
#include <vector>

#include "wavefold/psf.hpp"

namespace wavefold::deconvolution {

enum class Defocus : std::uint8_t { exact, paraxial };

/// The scalar diffraction integral h(r, z) = |integral from 0 to min(NA, ns) of J0(k r s) exp(i k path) s
/// ds|^2 by Gauss-Legendre quadrature, where path = depth sqrt(ns^2 - s^2) + (z - depth) sqrt(ni^2 - s^2), or
/// -z s^2 / (2 ni) if paraxial.
class Pupil {
 public:
  /// It has enough nodes for radii up to `radius` and planes up to `half_depth` from the focus.
  Pupil(const psf::Optics& optics, Defocus defocus, double radius, double half_depth);

  /// The z of the brightest point on the axis.
  [[nodiscard]] double focus() const;
  /// h at radii 0, `step`, ... and the given z, with z fastest.
  [[nodiscard]] std::vector<double> intensities(std::int64_t radii, double step, const std::vector<double>& z,
                                                int threads) const;

 private:
  [[nodiscard]] double path(double s, double z) const;
  [[nodiscard]] std::complex<double> amplitude(std::size_t node, double z) const;
  [[nodiscard]] double paraxial_focus() const;

  psf::Optics optics_;
  Defocus defocus_;
  double sample_index_;
  double wavenumber_;
  std::vector<double> nodes_;
  std::vector<double> weights_;  ///< Times s.
};

/// wavelength n / NA^2: the scale of a PSF along z.
inline double axial_unit(const psf::Optics& optics) {
  return optics.wavelength * optics.immersion_index / (optics.na * optics.na);
}

}  // namespace wavefold::deconvolution
