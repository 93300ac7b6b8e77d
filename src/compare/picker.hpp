#pragma once

// From a search's maps to its picks: the maps' summits are refined, tested against noise and clutter, and
// cleared of ghosts.

#include "blocks/resources.hpp"
#include "compare/match_setup.hpp"
#include "compare/score_noise.hpp"

namespace wavefold::compare {

struct ScoreMaps {
  blocks::Input score;
  blocks::Input index;
  Contrast contrast;
};

/// How far the picks together stand above the cut-off.
double evidence_of(const Picks& picks);

class Picker {
 public:
  Picker(const Tomogram& tomogram, const MatchSetup& setup, const PickOptions& options,
         const blocks::Resources& resources);

  /// Of the first maps, unless the second have clearly more evidence.
  Picks pick(std::span<const ScoreMaps> maps);
  /// The score at a summit of the maps, in its rotation and the template's own contrast.
  double score_at(const ScoreMaps& maps, const Peak& peak);

 private:
  [[nodiscard]] Candidate candidate_at(const ScoreMaps& maps, const Peak& peak) const;
  void refine(std::vector<Candidate>& candidates, Refiner::Freedom freedom);
  /// Each pick's amplitude that far along its long axis, as a share of its own, on the sides within the
  /// tomogram.
  std::vector<std::vector<double>> shares_further_on(const std::vector<Pick>& picks, Contrast contrast,
                                                     double distance);
  void drop_stretches(std::vector<Pick>& picks, Contrast contrast);
  [[nodiscard]] std::vector<Pick> without_ghosts(const std::vector<Pick>& ranked) const;
  Picks pick_from(const ScoreMaps& maps, const ScoreNoise& noise);

  const Tomogram& tomogram_;
  const MatchSetup& setup_;
  const PickOptions& options_;
  double room_;  ///< The bytes that it may take.
  Refiner refiner_;
};

}  // namespace wavefold::compare
