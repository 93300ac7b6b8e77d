#include "engine/cuda/compile_loops.cuh"

#include "compare/kernels/loop_list.hpp"
