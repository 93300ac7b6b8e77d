#include "engine/cuda/compile_loops.cuh"

#include "deconvolution/kernels/loop_list.hpp"
