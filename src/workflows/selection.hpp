#pragma once

// The channels and time points that a user picks.

#include "wavefold/workflows/input.hpp"

namespace wavefold::workflows {

/// Their places in the image; empty if all are kept. `name` is the image's, for messages.
std::vector<std::int64_t> chosen_times(const ImageOptions& options, std::int64_t count, const Path& name);
std::vector<std::int64_t> chosen_channels(const ImageOptions& options, std::int64_t count,
                                          const std::vector<std::string>& names, const Path& name);

}  // namespace wavefold::workflows
