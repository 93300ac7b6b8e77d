#include "engine/cuda/compile_loops.cuh"

#include "holography/loop_list.hpp"
