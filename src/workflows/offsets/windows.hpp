#pragma once

#include "wavefold/workflows/offsets.hpp"
#include "workflows/job.hpp"

namespace wavefold::workflows {

/// The method's options, with the windows placed as the job's options and their files say.
offsets::Options placed_windows(Job& job, const OffsetsOptions& options, const Shape& reference);

}  // namespace wavefold::workflows
