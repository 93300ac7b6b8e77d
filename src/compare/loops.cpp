#include "engine/cpu/compile_loops.hpp"

#include "compare/loop_list.hpp"
