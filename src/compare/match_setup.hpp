#pragma once

// What a search decides before its first block, and the search of one block.

#include "blocks/ends.hpp"
#include "compare/match_plan.hpp"
#include "compare/templates.hpp"
#include "wavefold/compare/match.hpp"

namespace wavefold::compare {

/// What all blocks need to know of the whole tomogram.
struct Overview {
  Scaling scaling;
  Array gains{};  ///< That whiten it, on the template's grid, if it is whitened.
};

/// Those that a search tries.
std::vector<Contrast> contrasts_of(const MatchOptions& options);

class MatchSetup {
 public:
  MatchSetup(Shape tomogram, const ArrayView& particle, const MatchOptions& options);
  MatchSetup(const MatchSetup&) = delete;
  MatchSetup& operator=(const MatchSetup&) = delete;
  ~MatchSetup() = default;

  /// Boxes of the template's size, spread over the tomogram, if its power spectrum is needed.
  [[nodiscard]] std::vector<Box> samples() const;
  /// `sample(i)` gives the voxels of each of those.
  [[nodiscard]] Overview study(Scaling scaling, const std::function<blocks::Piece(std::size_t)>& sample,
                               bool whitens, const Execution& execution) const;
  /// Finishes the pattern, which has room for whitening until then if that is undecided. Call it once.
  void adapt(const Overview& overview, Device lead);

  Shape shape;
  Search search;
  Core core;
  double step = 0;  ///< Between the rotations, or 0 if they are given.
  Ctf ctf;
  Pattern pattern;

 private:
  Pattern pattern_of(const ArrayView& particle, const MatchOptions& options);

  std::optional<TiltRange> tilt_range_;
};

struct Tally {
  double squared_scores;
  std::int64_t voxels;
  std::int64_t blocks_in_float16;

  Tally operator+(const Tally& other) const {
    return {squared_scores + other.squared_scores, voxels + other.voxels,
            blocks_in_float16 + other.blocks_in_float16};
  }
};

/// Leaves a block's maps in the plan. `read` gives its window within the tomogram, unless `mask`, which is
/// the core's, leaves nothing to search.
Tally search_block(MatchPlan& plan, const Box& source, const Box& core,
                   const std::optional<blocks::Piece>& mask, const std::function<blocks::Piece()>& read,
                   const std::function<void()>& tried);

}  // namespace wavefold::compare
