#include "engine/cuda/compile_programs.cuh"
#include "offsets/program_list.hpp"
