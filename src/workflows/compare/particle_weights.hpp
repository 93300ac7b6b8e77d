#pragma once

// What each particle of a job has measured: its own CTF volume, or the tilts of its series.

#include "workflows/compare/particles.hpp"

namespace wavefold::workflows {

/// Settles the filter, and gives the set's particles. They have weights of their own, unless one filter
/// serves all. The set and the job must outlive them.
compare::Particles weighted_particles(Job& job, Maps& maps, ParticleSet& set, const FilterOptions& options,
                                      compare::Filter& filter);

}  // namespace wavefold::workflows
