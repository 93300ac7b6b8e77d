#pragma once

// Making a template for a tomogram's pixel size. These work on the host.

#include <span>

#include "wavefold/compare/poses.hpp"

namespace wavefold::compare {

/// In voxels: twice the distance from the voxel n / 2 that holds 95 % of the particle, and at most the box
/// less 2.
double diameter_of(const ArrayView& particle);

/// The particle less its background, band-limited, in a box of about the same width whose voxel n / 2 lies at
/// the same place. The pixel sizes share any unit.
Array resampled(const ArrayView& particle, double pixel_size, double wanted);

/// The same for a mask, which stays within [0, 1].
Array resampled_mask(const ArrayView& mask, double pixel_size, double wanted);

struct Atom {
  Vector position;  ///< In angstroms.
  double weight;    ///< Its atomic number, times its occupancy.
};

/// The atoms' density about their centre of mass, in a cube of at least 1.4 times their diameter.
Array template_from_atoms(std::span<const Atom> atoms, double pixel_size);

}  // namespace wavefold::compare
