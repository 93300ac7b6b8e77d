#include "compare/scattered.hpp"

#include "core/memory.hpp"

namespace wavefold::compare {

ScatteredMatch::ScatteredMatch(const Shape& tomogram, const ArrayView& particle, const MatchOptions& options,
                               const blocks::Allowance& allowance)
    : setup_(tomogram, particle, options), grid_(cut_into(cutting_, allowance.block_for(cutting_))) {}

void ScatteredMatch::prepare(const Overview& overview, bool is_masked, const Execution& execution) {
  const blocks::Seat seat = blocks::Resources(execution).best_seat();
  setup_.adapt(overview, seat.device);
  plan_ = std::make_unique<MatchPlan>(seat, sizes_of(grid_, cutting_), setup_.pattern, is_masked);
}

ScatteredMatch::Maps ScatteredMatch::run(std::int64_t index, const ArrayView& voxels,
                                         const std::optional<ArrayView>& mask,
                                         const std::function<void()>& tried) {
  const Box window = source(index);
  const Box core = grid_[index].core;
  require(plan_ && voxels.shape == window.shape && (!mask || mask->shape == core.shape), "block ", index,
          " needs a plan, ", shape_text(window.shape), " voxels and a mask of ", shape_text(core.shape));
  Maps maps{.score = make_result(core.shape, voxels.device, "matching"),
            .index = make_result(core.shape, voxels.device, "matching"),
            .tally = search_block(
                *plan_, window, core, mask ? std::optional(blocks::Piece{*mask}) : std::nullopt,
                [&] { return blocks::Piece{voxels}; }, tried)};
  plan_->read_score(OutputView(maps.score));
  plan_->read_index(OutputView(maps.index));
  return maps;
}

}  // namespace wavefold::compare
