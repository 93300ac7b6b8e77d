#include "deconvolution/kernels/steps.hpp"
#include "engine/cuda/compile_steps.cuh"

template struct wavefold::engine::cuda::CompiledSteps<wavefold::deconvolution::Step, WAVEFOLD_MENU_PART>;
