#pragma once

#include "cli/arguments.hpp"

namespace wavefold::cli {

CommandEntry align_command();
CommandEntry average_command();
CommandEntry compare_command();
CommandEntry convolve_command();
CommandEntry deconvolve_command();
CommandEntry demo_command();
CommandEntry deskew_command();
CommandEntry devices_command();
CommandEntry fsc_command();
CommandEntry holo_convert_command();
CommandEntry holo_focus_command();
CommandEntry holo_propagate_command();
CommandEntry holo_reconstruct_command();
CommandEntry info_command();
CommandEntry match_command();
CommandEntry multiview_command();
CommandEntry offsets_command();
CommandEntry psf_command();

}  // namespace wavefold::cli
