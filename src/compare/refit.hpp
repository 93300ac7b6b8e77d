#pragma once

#include "wavefold/compare/align.hpp"

namespace wavefold::compare {

/// The indices of each half's particles.
using HalfMembers = std::array<std::vector<std::int64_t>, 2>;

/// Decides the members' poses anew by low frequencies alone, each against the other particles of its own
/// half. Noise that was fitted to a common template then no longer agrees between the halves.
void refit(const Particles& particles, const HalfMembers& halves, const AverageOptions& options,
           std::vector<Pose>& poses, const Execution& execution, const ProgressCallback& progress);

}  // namespace wavefold::compare
