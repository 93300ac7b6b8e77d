// The PSFs of microscopes that section optically, as products of widefield ones.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/parallel.hpp"
#include "core/text.hpp"
#include "deconvolution/psf_models.hpp"
#include "deconvolution/pupil.hpp"

namespace wavefold::psf {
namespace {

using namespace deconvolution;

Optics at_wavelength(Optics optics, double wavelength) {
  optics.wavelength = wavelength;
  return optics;
}

/// With the shape that reaches so many axial and lateral units, unless it has one.
Sampling reaching(Sampling sampling, const Optics& optics, double axial, double lateral) {
  check(optics, sampling);
  const auto radii =
      in_voxels(axial * axial_unit(optics), lateral * optics.wavelength / optics.na, sampling.voxel_size);
  sampling.shape = engine::shape_of(choose_extent(sampling.shape, radii, sampling.image_shape), radii.size());
  return sampling;
}

/// The share of each pixel that a disc about the central one covers.
Kernel disc(double rows, double columns) {
  constexpr int kSamples = 15;
  const int down = static_cast<int>(rows) + 1;
  const int across = static_cast<int>(columns) + 1;
  Kernel shares({1, 2 * down + 1, 2 * across + 1});
  for_each_index({1, kSamples * shares.extent.y, kSamples * shares.extent.x}, [&](int /*z*/, int i, int j) {
    const double y = (i + 0.5) / kSamples - 0.5 - down;
    const double x = (j + 0.5) / kSamples - 0.5 - across;
    if (std::hypot(y / std::max(rows, 0.01), x / std::max(columns, 0.01)) <= 1)
      shares(0, i / kSamples, j / kSamples) += 1;
  });
  return shares;
}

Array normalized(Kernel psf, const Sampling& sampling) {
  psf.normalize("the PSF");
  return psf.to_array(sampling.voxel_size.size());
}

}  // namespace

Array confocal(const Optics& optics, const Sectioning& sectioning, const Sampling& sampling, int threads) {
  require(sectioning.pinhole > 0 && sectioning.pinhole <= 30,
          "the pinhole must be from 0 to 30 Airy units, not {}", sectioning.pinhole);
  // A wider pinhole passes more of the cone of light, up to the extent of a widefield PSF.
  const Sampling own = reaching(sampling, optics, std::min(4 + 4 * sectioning.pinhole, 16.0),
                                std::min(3 + 3 * sectioning.pinhole, 18.0));
  Kernel psf =
      widefield(at_wavelength(optics, sectioning.excitation_for(optics)), own, Defocus::exact, threads);
  const double radius = 0.61 * sectioning.pinhole * optics.wavelength / optics.na;
  const Kernel pinhole = disc(radius / own.voxel_size.end()[-2], radius / own.voxel_size.back());
  Sampling wider = own;
  wider.shape.end()[-2] += pinhole.extent.y - 1;
  wider.shape.back() += pinhole.extent.x - 1;
  const Kernel emission = widefield(optics, wider, Defocus::exact, threads);
  parallel_for(psf.extent.z, resolve_threads(threads), [&](std::int64_t plane, int /*worker*/) {
    const int z = static_cast<int>(plane);
    std::vector<double> detected(psf.extent.x);
    for (int y = 0; y < psf.extent.y; ++y) {
      std::ranges::fill(detected, 0);
      for_each_index(pinhole.extent, [&](int /*z*/, int i, int j) {
        const double share = pinhole(0, i, j);
        for (int x = 0; x < psf.extent.x && share > 0; ++x) detected[x] += share * emission(z, y + i, x + j);
      });
      for (int x = 0; x < psf.extent.x; ++x) psf(z, y, x) *= detected[x];
    }
  });
  return normalized(std::move(psf), sampling);
}

Array two_photon(const Optics& optics, const Sectioning& sectioning, const Sampling& sampling, int threads) {
  require(sectioning.excitation > 0, "a two-photon PSF needs `excitation`");
  const Optics laser = at_wavelength(optics, sectioning.excitation);
  Kernel psf = widefield(laser, reaching(sampling, laser, 6, 4), Defocus::exact, threads);
  for (double& tap : psf.taps) tap *= tap;
  return normalized(std::move(psf), sampling);
}

Array light_sheet(const Optics& optics, const Sectioning& sectioning, const Sampling& sampling, int threads) {
  const double thickness = sectioning.sheet_thickness;
  require(std::isfinite(thickness) && thickness > 0, "a light sheet's PSF needs `sheet_thickness`");
  check(optics, sampling);
  // The sheet has fallen to 0.002 at 1.5 thicknesses, and the cone of light widens by about as many units.
  const double axial = std::min(1.5 * thickness / axial_unit(optics), 16.0);
  Kernel psf = widefield(optics, reaching(sampling, optics, axial, std::min(6 + 1.2 * axial, 18.0)),
                         Defocus::exact, threads);
  const int center = psf.extent.z / 2;
  for_each_index(psf.extent, [&](int z, int y, int x) {
    psf(z, y, x) *=
        std::exp(-4 * std::numbers::ln2 * std::pow((z - center) * sampling.voxel_size[0] / thickness, 2));
  });
  return normalized(std::move(psf), sampling);
}

}  // namespace wavefold::psf
