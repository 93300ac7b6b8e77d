#pragma once

#include "core/sharing.hpp"
#include "wavefold/offsets.hpp"

namespace wavefold::offsets {

/// `dense`, on a cluster if there is a `sharing`.
Field dense(const Image& reference, const Image& secondary, const Options& options,
            const Execution& execution, const ProgressCallback& progress, Sharing* sharing);

}  // namespace wavefold::offsets
