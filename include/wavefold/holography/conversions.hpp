#pragma once

// Openholo's conversions of a complex hologram.

#include "wavefold/holography/propagate.hpp"

namespace wavefold::holography {

/// The real part after a tilt by `angles`, in radians, scaled to [0, 1] for an amplitude display.
Array to_off_axis(const ArrayView& field, RowCol<double> angles, const Optics& optics,
                  const Execution& execution = {});

struct HpoOptions {
  double reduction_rate = 1;   ///< Times the aperture, it is that of the low-pass along y.
  std::optional<double> na{};  ///< By default the field's width over twice the depth.
};

void declare(OptionTable& table, HpoOptions& options);

/// A hologram with horizontal parallax only: y is low-passed and brought into focus at `depth`.
Array to_hpo(const ArrayView& field, double depth, const Optics& optics, const HpoOptions& options = {},
             const Execution& execution = {});

/// Moves each channel of [c, y, x] to the focus of the first, which is red, for a lens with these focal
/// lengths.
Array compensate_color(const ArrayView& channels, RowCol<double> pitch,
                       const std::vector<double>& wavelengths, const std::vector<double>& focal_lengths,
                       const Execution& execution = {});

}  // namespace wavefold::holography
