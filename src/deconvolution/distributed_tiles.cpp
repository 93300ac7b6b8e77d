// Tiles whose decisions travel between processes.

#include "core/notes.hpp"
#include "deconvolution/held_out.hpp"
#include "deconvolution/tiles.hpp"
#include "wavefold/distributed.hpp"

namespace wavefold::distributed {

using namespace deconvolution;

namespace {

using Notes = Deconvolution::Notes;

std::vector<Inspection> inspections_in(const std::vector<Notes>& findings) {
  std::vector<Inspection> inspections;
  for (const Notes& notes : findings) {
    auto [found, energies] = read_notes<Findings, double>(notes);
    inspections.push_back({found, std::move(energies)});
  }
  return inspections;
}

BlockGrid even_tiles(const Shape& shape, const Problem& problem, const TileOptions& tiles,
                     const BlockAllowance& allowance, const WarningCallback& warning) {
  const Extent reach =
      tiles.overlap.empty() ? usual_overlap(problem) : checked_overlap(tiles.overlap, shape.size());
  blocks::BlockGeometry geometry = tile_geometry(shape, problem, reach);
  geometry.tiles = false;  // even tiles are counted like blocks
  const auto cut = [&](const Shape& tile) {
    return BlockGrid::even_tiles(shape, tile, engine::shape_of(reach, shape.size()));
  };
  const auto allowed = [&] { return cut(block_within(allowance, geometry)); };
  // A single tile is the exact iteration, so asking for tiles adds nothing here.
  const TileUse use = tiles.use == TileUse::always ? TileUse::automatic : tiles.use;
  if (!chooses_tiles(use, problem.settled, [&] { return allowed().size() == 1; })) return cut(shape);
  BlockGrid grid = allowed();
  warn_of_tiles(grid, reach, warning);
  return grid;
}

}  // namespace

struct Deconvolution::State {
  Problem problem;
  BlockGrid grid;
  Execution execution;
  std::optional<RichardsonLucy> plan{};

  /// Calls `work` with a tile on the host.
  template <class Work>
  auto with_piece(std::int64_t index, const Window& tile, const Work& work) const {
    const Block block = grid[index];
    require(tile.voxels.shape == block.window.shape, "tile {} needs {} voxels, not {}", index,
            shape_text(block.window.shape), shape_text(tile.voxels.shape));
    if (tile.mask) require_mask_shape(tile.mask->shape, tile.voxels.shape);
    std::array<Array, 2> storage;
    const auto mask = tile.mask ? std::optional(brought_to_host(*tile.mask, storage[1])) : std::nullopt;
    return work(Piece(brought_to_host(tile.voxels, storage[0]), mask, grid.shape(), block),
                resolve_threads(execution.threads));
  }
};

Deconvolution::Deconvolution(const Shape& shape, const ArrayView& psf, const DeconvolveOptions& options,
                             const TileOptions& tiles, const BlockAllowance& allowance,
                             const Execution& execution) {
  const Problem problem = checked_problem(shape, psf, options, execution.warning);
  state_ = std::make_shared<State>(
      State{problem, even_tiles(shape, problem, tiles, allowance, execution.warning), execution});
}

const BlockGrid& Deconvolution::grid() const { return state_->grid; }

std::optional<int> Deconvolution::iterations() const { return state_->problem.settled.iterations; }

Notes Deconvolution::evidence(std::int64_t index, const Window& tile) const {
  return state_->with_piece(index, tile, [&](const Piece& piece, int threads) {
    return noted(Evidence::of(piece, state_->problem.settled, threads));
  });
}

Notes Deconvolution::rules(const std::vector<Notes>& evidence) const {
  Evidence all;
  for (const Notes& notes : evidence) all.add(read_notes<Evidence>(notes).first);
  return noted(Rules::of(all, state_->problem.psf(), state_->problem.settled));
}

Notes Deconvolution::tally(std::int64_t index, const Window& tile, const Notes& rules) const {
  return state_->with_piece(index, tile, [&](const Piece& piece, int threads) {
    const Tally found = mark(piece, read_notes<Rules>(rules).first, threads).tally;
    return noted(found.totals, found.bricks);
  });
}

Notes Deconvolution::findings(const Notes& rules, const std::vector<Notes>& tallies,
                              const WarningCallback& warning) const {
  Tally all;
  for (const Notes& notes : tallies) {
    const auto [totals, bricks] = read_notes<Tally::Totals, Tally::Brick>(notes);
    all.add({totals, bricks});
  }
  const Inspection inspection = Inspection::of(all, read_notes<Rules>(rules).first, state_->problem.settled);
  const Levels& levels = inspection.findings.levels;
  warn_of_defects(inspection.findings.defects, warning);
  warn_of_background(state_->problem.settled, levels.mean - levels.lift, warning);
  return noted(inspection.findings, inspection.energies);
}

std::vector<std::pair<std::size_t, Box>> Deconvolution::sample(const std::vector<Notes>& findings) const {
  std::vector<std::pair<std::size_t, Box>> windows;
  for (const Draw& draw : draw_bricks(grid().shape(), inspections_in(findings), state_->problem.psf().extent))
    windows.emplace_back(draw.volume, draw.block.window);
  return windows;
}

int Deconvolution::choose_iterations(const std::vector<Notes>& findings,
                                     const std::vector<Window>& sample) const {
  const auto windows = this->sample(findings);
  require(sample.size() == windows.size(), "the sample has {} windows, not {}", windows.size(),
          sample.size());
  std::vector<MaskedSource> sources;
  for (std::size_t volume = 0; volume < findings.size(); ++volume) {
    const auto source = [&](bool is_mask) {
      const auto read = [&, volume, is_mask](const Box& box) {
        const auto is_asked = [&](const auto& window) {
          return window.first == volume && window.second.origin == box.origin &&
                 window.second.shape == box.shape;
        };
        const Window& found = sample[std::ranges::find_if(windows, is_asked) - windows.begin()];
        return to_host(is_mask ? found.mask.value_or(ArrayView()) : found.voxels);
      };
      return Source{.shape = grid().shape(), .read = read};
    };
    sources.push_back({source(false), sample.front().mask ? std::optional(source(true)) : std::nullopt});
  }
  const blocks::Resources resources(state_->execution);
  const Problem& problem = state_->problem;
  return run_held_out(sample_of(sources, inspections_in(findings), problem.psf().extent, resources.threads()),
                      problem, resources)
      .iterations;
}

Array Deconvolution::run(std::int64_t index, const Window& tile, const Notes& findings, int iterations) {
  State& state = *state_;
  const Findings found = read_notes<Findings, double>(findings).first;
  const std::string job = formatted("deconvolving a tile of {}", shape_text(tile.voxels.shape));
  const bool has_gaps = needs_gain(found, state.problem.settled);
  if (!state.plan || (has_gaps && !state.plan->takes_gaps())) {
    state.plan.reset();
    RichardsonLucy plan(engine::extent_of(grid().largest_window()), state.problem, has_gaps);
    plan.allocate(blocks::Resources(state.execution).best_config(), state.problem, job);
    state.plan = std::move(plan);
  }
  RichardsonLucy& plan = *state.plan;
  const Extent first = state.with_piece(index, tile, [&](const Piece& piece, int threads) {
    plan.load(measurement_of(piece, found, state.problem, threads), iterations);
    return piece.begin;
  });
  plan.iterate(iterations, [](int /*done*/, int /*total*/) { CancelScope::poll(); });
  Array core = make_result(grid()[index].core.shape, tile.voxels.device, job);
  plan.read(OutputView(core), first);
  return core;
}

}  // namespace wavefold::distributed
