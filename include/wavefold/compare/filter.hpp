#pragma once

#include <optional>

#include "wavefold/array.hpp"

namespace wavefold::compare {

/// The beam runs along z and the tilt axis along y. The image at tilt t measures the plane kz = kx tan t.
struct TiltRange {
  double low = -90;
  double high = 90;
};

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
};

void declare(OptionTable& table, Filter& filter);

/// The weights on the stored half of a spectrum, kx = 0 to nx / 2, in host memory.
Array weights_of(const Filter& filter, const Shape& shape);

/// The volume with its spectrum times those weights.
Array filtered(const ArrayView& volume, const Filter& filter, const Execution& execution = {});

}  // namespace wavefold::compare
