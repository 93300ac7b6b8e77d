#pragma once

// Digital holography. Arrays are [y, x], and stacks [n, y, x]. Lengths share one unit of the caller's choice.
// Work on float64 or complex128 is done in that precision, and all other work in float32. Results are on the
// device of the first array.
//
// Waves travel as exp(2 pi i z / wavelength), and that piston is left out. z > 0 is downstream. A depth d > 0
// means that the object lies upstream, so it comes into focus at z = -d.

#include "wavefold/holography/conversions.hpp"
#include "wavefold/holography/focus.hpp"
#include "wavefold/holography/particles.hpp"
#include "wavefold/holography/phase.hpp"
#include "wavefold/holography/propagate.hpp"
#include "wavefold/holography/reconstruct.hpp"
#include "wavefold/holography/recording.hpp"
