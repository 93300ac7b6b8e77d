#pragma once

#include "wavefold/star.hpp"

namespace wavefold::workflows {

/// Joins the blocks of particles of concatenated STAR files into one, and their optics into another. A row
/// keeps its own columns, as the others' cells are empty, and the optics that came before it. Gives the
/// particles' place.
std::size_t join_particle_blocks(std::vector<io::StarBlock>& blocks);

}  // namespace wavefold::workflows
