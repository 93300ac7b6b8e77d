#include "engine/cpu/compile_loops.hpp"

#include "holography/kernels/loop_list.hpp"
