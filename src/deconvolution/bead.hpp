#pragma once

// Telling a camera's image of a bead from a clean PSF, and making the one into the other.

#include <optional>

#include "deconvolution/kernel.hpp"

namespace wavefold::deconvolution {

/// Whether it is a compact peak on a pedestal, flat or noisy, that would be over 5 % of the PSF.
bool is_raw_bead(const Kernel& given, std::size_t axes);

struct CenteredPsf {
  Kernel taps;
  engine::PerAxis<double> center;
};

/// The bead's light without the pedestal, spikes, noise and other beads. Throws if there is no peak.
CenteredPsf cleaned_bead(const Kernel& raw, std::optional<double> background);

/// The centre of a peaked kernel of even size that is symmetric about (K - 1) / 2 or K / 2 - 1.
std::optional<engine::PerAxis<double>> other_center(const Kernel& kernel, std::size_t axes);

}  // namespace wavefold::deconvolution
