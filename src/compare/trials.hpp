#pragma once

// What is decided by searching a part of a tomogram in more than one way.

#include "compare/bricks.hpp"
#include "wavefold/compare/match.hpp"

namespace wavefold::compare {

/// Whether the form of the CTF or the whitening is yet to be decided.
bool has_open_choices(const MatchOptions& options);

/// The options with both decided. `is_part` says that the tomogram is only the middle of a large one.
MatchOptions settled(const Tomogram& tomogram, const ArrayView& particle, MatchOptions options,
                     Execution execution, bool is_part = false);

}  // namespace wavefold::compare
