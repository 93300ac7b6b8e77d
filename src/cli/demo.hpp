#pragma once

#include "cli/job.hpp"

namespace wavefold::cli {

/// Makes the folder that is the job's output, and starts the picture in it unless --plot names another.
void start_demo(Job& job, const std::string& picture);
/// The summary's last lines.
std::string demo_files_text(const Job& job);

void deconvolve_demo(Job& job);
void fsc_demo(Job& job);
void hologram_demo(Job& job);
void offsets_demo(Job& job);

}  // namespace wavefold::cli
