#pragma once

// Deciding which matches can be trusted, by their own peaks and by their neighbours.

#include <span>

#include "wavefold/offsets.hpp"

namespace wavefold::offsets {

/// What the verdict needs to know of a window.
struct Finding {
  Offset offset;
  float chance;  ///< That unrelated images give such a peak.
  Status status;
};

struct Judgement {
  Status status = Status::invalid;
  float false_match = 1;
};

/// Voters lie one and two `strides` of cells away, where they share no pixel with the window. Without a
/// stride, as for scattered centres, there are none. They count against a match only if it is alone, and
/// modest.
std::vector<Judgement> judge(std::span<const Finding> findings, Pair grid, std::optional<Pair> stride,
                             Pair search, int threads);

}  // namespace wavefold::offsets
