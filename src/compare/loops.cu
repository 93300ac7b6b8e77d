#include "engine/cuda/compile_loops.cuh"

#include "compare/loop_list.hpp"
