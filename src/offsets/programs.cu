#include "engine/cuda/compile_programs.cuh"
#include "offsets/programs.hpp"
