#pragma once

// Everything in the target wavefold::wavefold. Files are in "wavefold/io.hpp" and wavefold::io.

#include "wavefold/array.hpp"
#include "wavefold/blocks.hpp"
#include "wavefold/compare.hpp"
#include "wavefold/convolve.hpp"
#include "wavefold/deconvolve.hpp"
#include "wavefold/deskew.hpp"
#include "wavefold/device.hpp"
#include "wavefold/error.hpp"
#include "wavefold/holography.hpp"
#include "wavefold/multiview.hpp"
#include "wavefold/offsets.hpp"
#include "wavefold/psf.hpp"
