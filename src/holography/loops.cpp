#include "engine/cpu/compile_loops.hpp"

#include "holography/loop_list.hpp"
