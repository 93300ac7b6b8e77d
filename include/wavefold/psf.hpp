#pragma once

// Point spread functions. Each is returned as a float32 host array of sum 1 with its centre at K/2.
// All lengths share one unit of the caller's choice.

#include <optional>
#include <vector>

#include "wavefold/array.hpp"
#include "wavefold/choices.hpp"

namespace wavefold::psf {

/// The plane of a stack that is nearest to the coverslip.
enum class Coverslip : std::uint8_t { first, last };

inline constexpr Choices<Coverslip, 2> kCoverslips{
    {{{"first", Coverslip::first}, {"last", Coverslip::last}}}};

struct Optics {
  double wavelength = 0;  ///< Of the emission, in vacuum.
  double na = 0;
  double immersion_index = 0;
  std::optional<double> sample_index{};  ///< Gibson-Lanni only; by default the immersion's.
  double depth = 0;                      ///< Gibson-Lanni only: the emitter's distance from the coverslip.
  std::optional<Coverslip> coverslip{};  ///< Gibson-Lanni only; by default the last.
};

void declare(OptionTable& table, Optics& optics);

struct Sampling {
  std::vector<double> voxel_size{};  ///< (z, y, x), or (y, x) for the focal plane alone.
  Shape shape{};                     ///< By default it holds the PSF's useful part.
  Shape image_shape{};               ///< If given, a default shape has at most 2 N - 1 voxels on each axis.
  int oversample = 0;                ///< Samples per pixel side; by default 5, and more for coarse pixels.
  bool recenter = true;              ///< Puts the focus, which an index mismatch moves, on the central plane.
};

void declare(OptionTable& table, Sampling& sampling);

/// The scalar widefield model with a mismatch between the sample's and the immersion's index.
Array gibson_lanni(const Optics& optics, const Sampling& sampling, int threads = 0);

/// How far the stage travels from the coverslip until an emitter at the optics' depth is brightest.
double focus_travel(const Optics& optics);

/// The paraxial widefield model.
Array born_wolf(const Optics& optics, const Sampling& sampling, int threads = 0);

/// What a microscope that sections optically adds to the optics.
struct Sectioning {
  double excitation = 0;       ///< In vacuum.
  double pinhole = 1;          ///< Its diameter, in Airy units of 1.22 wavelength / NA.
  double sheet_thickness = 0;  ///< The full width at half maximum.

  /// A confocal microscope's is by default 0.92 of the emission.
  [[nodiscard]] double excitation_for(const Optics& optics) const {
    return excitation != 0 ? excitation : 0.92 * optics.wavelength;
  }
};

void declare(OptionTable& table, Sectioning& sectioning);

/// With h the model of Gibson and Lanni: h(excitation) times h(emission) blurred by the pinhole in each
/// plane.
Array confocal(const Optics& optics, const Sectioning& sectioning, const Sampling& sampling, int threads = 0);
/// h(excitation)^2. The emission plays no part.
Array two_photon(const Optics& optics, const Sectioning& sectioning, const Sampling& sampling,
                 int threads = 0);
/// h(emission) exp(-4 ln 2 z^2 / sheet_thickness^2).
Array light_sheet(const Optics& optics, const Sectioning& sectioning, const Sampling& sampling,
                  int threads = 0);

/// The Gaussian nearest to a widefield PSF: sigma is 0.21 wavelength / NA across and
/// 0.75 wavelength n / NA^2 along z.
Array gaussian(const Optics& optics, const Sampling& sampling);

/// A Gaussian sampled at voxel centres, with `sigma` in voxels. By default it reaches 4 sigma.
Array gaussian(const std::vector<double>& sigma, const Shape& shape = {});

struct PrepareOptions {
  std::optional<double> background{};       ///< By default the level far from the bead's cones of light.
  std::vector<double> voxel_size{};         ///< Of the measurement.
  std::vector<double> target_voxel_size{};  ///< Of the image; give both to resample.
  Shape shape{};                            ///< By default the largest that is measured all round the peak.
};

void declare(OptionTable& table, PrepareOptions& options);

/// Cleans up an image of one bead: removes the background and the noise, centres it to a fraction of a voxel,
/// resamples and crops.
Array prepare(const ArrayView& measured, const PrepareOptions& options = {});

struct Changes {
  bool is_prepared = false;   ///< It was taken as a raw bead.
  bool is_resampled = false;  ///< To other voxels, or about another centre.

  void add(Changes other) {
    is_prepared |= other.is_prepared;
    is_resampled |= other.is_resampled;
  }
};

struct Usable {
  Array taps;  ///< They sum to 1 only if they were changed.
  Changes changes{};
};

/// What a deconvolution makes of a PSF. A raw bead is prepared. A kernel with other voxels than the target's,
/// or with even sizes and another centre than K/2, is resampled. `is_bead` false leaves any as it is.
Usable usable(const ArrayView& given, std::optional<bool> is_bead = {}, const PrepareOptions& options = {},
              const WarningCallback& warning = {});

struct WienerButterworthOptions {
  double alpha = 0.05;           ///< Regularises the Wiener filter: smaller is sharper and noisier.
  std::optional<double> beta{};  ///< The gain at the resolution limit; by default the PSF's own there.
  int order = 10;                ///< Of the Butterworth filter.
};

void declare(OptionTable& table, WienerButterworthOptions& options);

/// The unmatched back projector of Guo et al. (2020), on the PSF's grid made odd.
Array wiener_butterworth(const ArrayView& psf, const WienerButterworthOptions& options = {});

}  // namespace wavefold::psf
