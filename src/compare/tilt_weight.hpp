#pragma once

// What a tilt series has measured of a box's spectrum.

#include "engine/volume.hpp"
#include "wavefold/compare/filter.hpp"

namespace wavefold::compare {

/// The filter's own range, or else that of its series.
std::optional<TiltRange> tilt_range_of(const Filter& filter);

/// Whether the filter weights each tilt by its dose or its CTF, in place of a plain wedge.
bool weighs_each_tilt(const Filter& filter);

/// Multiplies the stored half of a spectrum's weights by those of such a filter.
void apply_tilts(const Filter& filter, engine::Extent size, float* weights);

/// The forms of the CTF that are worth trying, the usual one first.
std::vector<Ctf> ctf_forms(const Filter& filter);

}  // namespace wavefold::compare
