#include "compare/kernels/steps.hpp"
#include "engine/cuda/compile_steps.cuh"

template struct wavefold::engine::cuda::CompiledSteps<wavefold::compare::Step, WAVEFOLD_MENU_PART>;
