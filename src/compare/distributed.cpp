#include "wavefold/distributed.hpp"

#include <cmath>

#include "compare/match_setup.hpp"
#include "compare/tilt_weight.hpp"
#include "compare/trials.hpp"

namespace wavefold::distributed {
namespace {

/// The same cores within another halo.
BlockGrid with_halo(const BlockGrid& grid, const blocks::BlockGeometry& geometry) {
  const engine::Extent block = per_axis(std::plus{}, engine::extent_of(grid.largest_core()), geometry.halo);
  return cut_into(geometry, engine::shape_of(block, geometry.shape.size()));
}

}  // namespace

struct Match::State {
  State(const Shape& tomogram, const ArrayView& particle, const compare::MatchOptions& options,
        const BlockAllowance& allowance)
      : setup(tomogram, particle, options),
        grid(cut(allowance, !options.whiten)),
        is_settled(contrasts_of(options).size() == 1 && ctf_forms(options.filter).size() == 1) {}

  /// A block that is asked for has the plain search's halo, unless whitening is asked for too.
  [[nodiscard]] BlockGrid cut(const BlockAllowance& allowance, bool is_whitening_open) const {
    compare::Pattern pattern = setup.pattern;
    if (is_whitening_open && !allowance.block.empty()) pattern.whitening = Array();
    const blocks::BlockGeometry asked = compare::MatchPlan::geometry(setup.shape, pattern);
    return with_halo(cut_into(asked, block_within(allowance, asked)), geometry());
  }
  [[nodiscard]] blocks::BlockGeometry geometry() const {
    return compare::MatchPlan::geometry(setup.shape, setup.pattern);
  }

  compare::MatchSetup setup;
  BlockGrid grid;
  bool is_settled;
  std::unique_ptr<compare::MatchPlan> plan;
};

Match::Match(const Shape& tomogram, const ArrayView& particle, const compare::MatchOptions& options,
             const BlockAllowance& allowance)
    : state_(std::make_shared<State>(tomogram, particle, options, allowance)) {}

bool Match::needs_whitening(const ArrayView& pilot, const std::optional<ArrayView>& mask, bool is_part,
                            const ArrayView& particle, const compare::MatchOptions& options,
                            const Execution& execution) {
  return compare::settled({pilot, mask}, particle, options, execution, is_part).whiten == true;
}

const compare::Search& Match::search() const { return state_->setup.search; }

bool Match::is_settled() const { return state_->is_settled; }

const BlockGrid& Match::grid() const { return state_->grid; }

Box Match::source(std::int64_t index) const {
  return blocks::clipped(grid()[index].window, state_->setup.shape);
}

std::vector<Box> Match::samples() const { return state_->setup.samples(); }

Match::Overview Match::study(double mean, double deviation, const std::vector<ArrayView>& samples,
                             bool whitens, const Execution& execution) const {
  require(std::isfinite(mean + deviation), "the tomogram has voxels that are not finite");
  require(deviation > 0, "the tomogram is constant");
  const auto sample = [&](std::size_t i) { return blocks::Piece{samples.at(i)}; };
  return {mean, deviation, state_->setup.study({mean, deviation}, sample, whitens, execution).gains};
}

void Match::prepare(const Overview& overview, bool is_masked, const Execution& execution) {
  auto& [setup, blocks, is_settled, plan] = *state_;
  const blocks::WorkerConfig config = blocks::Resources(execution).best_config();
  require(is_settled, "the blocks of a job need a named `contrast` and `ctf`");
  setup.adapt({{overview.mean, overview.deviation}, overview.gains}, config.device);
  const blocks::BlockGeometry geometry = state_->geometry();
  plan = std::make_unique<compare::MatchPlan>(config, sizes_of(with_halo(blocks, geometry), geometry),
                                              setup.pattern, is_masked);
}

Match::Maps Match::run(std::int64_t index, const ArrayView& voxels, const std::optional<ArrayView>& mask,
                       const std::function<void()>& poll) {
  const auto& plan = state_->plan;
  const Box window = source(index);
  const Box core = grid()[index].core;
  require(plan && voxels.shape == window.shape && (!mask || mask->shape == core.shape),
          "block {} needs a plan, {} voxels and a mask of {}", index, shape_text(window.shape),
          shape_text(core.shape));
  const Array score = make_result(core.shape, voxels.device, "matching");
  const Array best = make_result(core.shape, voxels.device, "matching");
  const Box needed =
      blocks::clipped(with_halo(grid(), state_->geometry())[index].window, state_->setup.shape);
  Box within = needed;
  std::ranges::transform(needed.origin, window.origin, within.origin.begin(), std::minus{});
  const compare::Tally tally = search_block(
      *plan, needed, core, mask ? std::optional(blocks::Piece{*mask}) : std::nullopt,
      [&] { return blocks::Input(voxels).read(within).front(); }, poll);
  plan->read_score(0, OutputView(score));
  plan->read_index(0, OutputView(best));
  return {score, best, tally.squared_scores, tally.voxels, tally.blocks_in_float16 > 0};
}

}  // namespace wavefold::distributed
