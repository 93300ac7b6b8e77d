#include "engine/cuda/compile_loops.cuh"

#include "holography/kernels/loop_list.hpp"
