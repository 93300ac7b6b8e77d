#include "engine/cpu/compile_programs.hpp"
#include "offsets/kernels/program_list.hpp"
