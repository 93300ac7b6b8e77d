#pragma once

// The field's programs, for programs.cpp and programs.cu to compile.

#include "offsets/kernels/refine.hpp"

WAVEFOLD_COMPILE_PROGRAM(wavefold::offsets::Convert);
WAVEFOLD_COMPILE_PROGRAM(wavefold::offsets::PoolRows);
WAVEFOLD_COMPILE_PROGRAM(wavefold::offsets::RemoveLocalMean);
WAVEFOLD_COMPILE_PROGRAM(wavefold::offsets::GradeSurfaces);
WAVEFOLD_COMPILE_PROGRAM(wavefold::offsets::CoarseMatch);
WAVEFOLD_COMPILE_PROGRAM(wavefold::offsets::FineMatch);
WAVEFOLD_COMPILE_PROGRAM(wavefold::offsets::Refine);
