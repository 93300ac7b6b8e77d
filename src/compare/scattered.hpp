#pragma once

// A search whose blocks another program hands out. Each process makes its own object, and they agree.

#include "compare/match_setup.hpp"

namespace wavefold::compare {

class ScatteredMatch {
 public:
  struct Maps {
    Array score;
    Array index;  ///< As float32.
    Tally tally;
  };

  ScatteredMatch(const Shape& tomogram, const ArrayView& particle, const MatchOptions& options,
                 const blocks::Allowance& allowance);

  [[nodiscard]] const MatchSetup& setup() const { return setup_; }
  [[nodiscard]] const BlockGrid& grid() const { return grid_; }
  /// What a block reads.
  [[nodiscard]] Box source(std::int64_t index) const {
    return blocks::clipped(grid_[index].window, setup_.shape);
  }
  /// Makes the plan that `run` needs. Call it once.
  void prepare(const Overview& overview, bool is_masked, const Execution& execution);
  /// The core of a block, from the voxels of its source and the mask of the core.
  Maps run(std::int64_t index, const ArrayView& voxels, const std::optional<ArrayView>& mask,
           const std::function<void()>& tried);

 private:
  MatchSetup setup_;
  blocks::Cutting cutting_ = MatchPlan::cutting(setup_.shape, setup_.pattern);
  BlockGrid grid_;
  std::unique_ptr<MatchPlan> plan_;
};

}  // namespace wavefold::compare
