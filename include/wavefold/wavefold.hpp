#pragma once

// Everything in the target wavefold::wavefold. Files are in "wavefold/io.hpp" and wavefold::io, and whole
// jobs in "wavefold/workflows.hpp" and wavefold::workflows.

#include "wavefold/array.hpp"
#include "wavefold/blocks.hpp"
#include "wavefold/cached_convolution.hpp"
#include "wavefold/compare.hpp"
#include "wavefold/convolve.hpp"
#include "wavefold/deconvolve.hpp"
#include "wavefold/deskew.hpp"
#include "wavefold/device.hpp"
#include "wavefold/distributed.hpp"
#include "wavefold/error.hpp"
#include "wavefold/holography.hpp"
#include "wavefold/multiview.hpp"
#include "wavefold/offsets.hpp"
#include "wavefold/options.hpp"
#include "wavefold/process.hpp"
#include "wavefold/psf.hpp"
