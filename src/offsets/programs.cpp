#include "offsets/programs.hpp"
#include "engine/cpu/compile_programs.hpp"
