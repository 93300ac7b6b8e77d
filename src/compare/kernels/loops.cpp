#include "engine/cpu/compile_loops.hpp"

#include "compare/kernels/loop_list.hpp"
