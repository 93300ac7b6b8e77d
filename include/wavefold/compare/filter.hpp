#pragma once

#include <optional>
#include <vector>

#include "wavefold/array.hpp"
#include "wavefold/choices.hpp"

namespace wavefold::compare {

/// The beam runs along z and the tilt axis along y. The image at tilt t measures the plane kz = kx tan t.
struct TiltRange {
  double low = -90;
  double high = 90;
};

/// The images of a tilt series. Doses and defoci are one for each image, or none.
struct TiltSeries {
  std::vector<double> angles;
  std::vector<double> dose{};         ///< Before each image, in electrons per Å².
  std::vector<double> defocus{};      ///< In Å; underfocus is positive.
  double pixel_size = 0;              ///< Of the tomogram, in Å. Doses and defoci need it.
  double voltage = 300;               ///< In kV.
  double spherical_aberration = 2.7;  ///< In mm.
  double amplitude_contrast = 0.08;
};

/// What the tomogram has of the CTF.
enum class Ctf : std::uint8_t {
  automatic,    ///< Matching tries both of the next where they differ. Elsewhere it is the first.
  flipped,      ///< Its magnitude.
  uncorrected,  ///< Its signs too.
  none,
};

inline constexpr Choices<Ctf, 4> kCtfs{{{{"auto", Ctf::automatic},
                                         {"flipped", Ctf::flipped},
                                         {"uncorrected", Ctf::uncorrected},
                                         {"none", Ctf::none}}}};

/// Frequencies in cycles per voxel. Each end has a cosine edge on its outer side.
struct Band {
  double low = 0;
  double high = 1;
  double low_edge = 0.03;  ///< It is never wider than `low`.
  double high_edge = 0.05;
};

/// Weights in Fourier space: the product of the parts that are given.
struct Filter {
  std::optional<TiltRange> tilt_range{};
  std::optional<Band> band{};
  /// With the zero frequency at index 0: all of the spectrum, or its stored half. Where it is negative, as a
  /// CTF may be, the particles are taken to have that sign.
  std::optional<ArrayView> weight{};
  /// In place of `tilt_range`. With doses or defoci each image is weighted by those, and else it is a wedge.
  std::optional<TiltSeries> tilts{};
  Ctf ctf = Ctf::automatic;
};

void declare(OptionTable& table, Filter& filter);

/// The weights on the stored half of a spectrum, kx = 0 to nx / 2, in host memory.
Array weights_of(const Filter& filter, const Shape& shape);

/// The volume with its spectrum times those weights.
Array filtered(const ArrayView& volume, const Filter& filter, const Execution& execution = {});

}  // namespace wavefold::compare
