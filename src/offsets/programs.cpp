#include "offsets/program_list.hpp"
#include "engine/cpu/compile_programs.hpp"
