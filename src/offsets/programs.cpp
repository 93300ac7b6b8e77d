#include "engine/cpu/compile_programs.hpp"
#include "offsets/program_list.hpp"
