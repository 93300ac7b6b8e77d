#pragma once

#include "workflows/job.hpp"

namespace wavefold::workflows {

/// Makes the folder that is the job's output, and starts the picture in it unless `plot` names another.
void start_demo(Job& job, const std::string& picture);
/// The summary's last lines.
std::string demo_files_text(const Job& job);

Report deconvolve_demo(Job& job);
Report fsc_demo(Job& job);
Report hologram_demo(Job& job);
Report offsets_demo(Job& job);

}  // namespace wavefold::workflows
