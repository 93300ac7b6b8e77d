#include "engine/cpu/compile_loops.hpp"

#include "deconvolution/kernels/loop_list.hpp"
