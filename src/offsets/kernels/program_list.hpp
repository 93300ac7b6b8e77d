#pragma once

// The field's programs, for programs.cpp and programs.cu to compile.

#include "offsets/kernels/ampcor.hpp"
#include "offsets/kernels/filter.hpp"
#include "offsets/kernels/refine.hpp"
#include "offsets/kernels/search.hpp"
#include "offsets/kernels/warp.hpp"

WAVEFOLD_COMPILE_PROGRAM(wavefold::offsets::Convert);
WAVEFOLD_COMPILE_PROGRAM(wavefold::offsets::Warp);
WAVEFOLD_COMPILE_PROGRAM(wavefold::offsets::PoolRows);
WAVEFOLD_COMPILE_PROGRAM(wavefold::offsets::PoolColumns);
WAVEFOLD_COMPILE_PROGRAM(wavefold::offsets::GradeSurfaces);
WAVEFOLD_COMPILE_PROGRAM(wavefold::offsets::CoarseMatch);
WAVEFOLD_COMPILE_PROGRAM(wavefold::offsets::FineMatch);
WAVEFOLD_COMPILE_PROGRAM(wavefold::offsets::Search);
WAVEFOLD_COMPILE_PROGRAM(wavefold::offsets::Refine);
