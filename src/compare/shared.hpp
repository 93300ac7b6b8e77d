#pragma once

#include "core/sharing.hpp"
#include "wavefold/compare/match.hpp"

namespace wavefold::compare {

/// `match_template`, on a cluster if there is a `sharing`. Only the client gets maps and picks.
StoredMatches match_template(const Source& tomogram, const ArrayView& particle,
                             const std::function<MapStore()>& make_store, const MatchOptions& options,
                             const std::optional<Source>& tomogram_mask, const Execution& execution,
                             const ProgressCallback& progress, Sharing* sharing);

}  // namespace wavefold::compare
