#pragma once

// Every loop of the field, for loops.cpp and loops.cu.

#include "deconvolution/kernels/sampling.hpp"

WAVEFOLD_COMPILE_LOOP(wavefold::deconvolution::CountNonFinite);
WAVEFOLD_COMPILE_LOOP(wavefold::deconvolution::RegisterView);
WAVEFOLD_COMPILE_LOOP(wavefold::deconvolution::Resample);
