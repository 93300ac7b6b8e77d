#pragma once

#include "wavefold/cryo_files.hpp"

namespace wavefold::io {

/// From the text of a PDB or mmCIF file. Any exception says what is wrong with it.
AtomicModel parse_atomic_model(const std::string& text);

}  // namespace wavefold::io
