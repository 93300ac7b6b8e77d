#pragma once

#include "offsets/scene.hpp"

namespace wavefold::offsets {

/// Gives each window the gross offset of a sparse pass over `coarse_search`, which starts from the first
/// window's.
void find_gross_offsets(const Scene& scene, const Options& options, const blocks::Resources& resources,
                        std::span<Match> matches, const ProgressCallback& progress);

}  // namespace wavefold::offsets
