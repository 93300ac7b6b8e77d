#pragma once

#include "core/text.hpp"
#include "wavefold/offsets.hpp"

namespace wavefold::offsets {

/// "64x48".
inline std::string pair_text(Pair pair) { return formatted("{}x{}", pair.row, pair.col); }

}  // namespace wavefold::offsets
