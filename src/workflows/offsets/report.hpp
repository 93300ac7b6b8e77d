#pragma once

#include "workflows/offsets/images.hpp"
#include "workflows/offsets/result.hpp"

namespace wavefold::workflows {

/// Finishes the job.
Report offsets_report(Job& job, const OffsetResult& result, const ImagePair& images,
                      const std::vector<std::string>& files);

}  // namespace wavefold::workflows
