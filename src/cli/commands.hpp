#pragma once

#include "cli/arguments.hpp"

namespace wavefold::cli {

CommandEntry convolve_command();
CommandEntry deconvolve_command();
CommandEntry demo_command();
CommandEntry deskew_command();
CommandEntry devices_command();
CommandEntry info_command();
CommandEntry multiview_command();
CommandEntry offsets_command();
CommandEntry psf_command();

}  // namespace wavefold::cli
