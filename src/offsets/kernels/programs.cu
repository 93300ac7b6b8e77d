#include "engine/cuda/compile_programs.cuh"
#include "offsets/kernels/program_list.hpp"
