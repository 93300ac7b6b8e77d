// The rounds of a job whose blocks another program hands out.

#include "wavefold/distributed.hpp"

#include "core/notes.hpp"
#include "offsets/checks.hpp"
#include "offsets/tracking.hpp"

namespace wavefold::distributed {

using namespace offsets;

namespace {

Part part_of(const Offsets::Piece& piece) {
  check_image(piece.image, "a piece of an image");
  return {piece.image, piece.first};
}

/// The pieces of both images' samples. It finds the one that has the most of a region.
class HeldSample {
 public:
  explicit HeldSample(const Offsets::Sample& sample) {
    for (int side = 0; side < 2; ++side)
      std::ranges::transform(sample.at(side), std::back_inserter(parts_.at(side)), part_of);
  }

  [[nodiscard]] Tracking::Images images() const {
    const auto finder = [](const std::vector<Part>& parts) {
      return [&parts](Region region) -> const Part& {
        return *std::ranges::max_element(parts, {},
                                         [&](const Part& part) { return region.within(part.held()).area(); });
      };
    };
    return {finder(parts_[0]), finder(parts_[1])};
  }

 private:
  std::array<std::vector<Part>, 2> parts_;
};

std::vector<Box> boxes_of(const std::vector<Region>& regions) {
  std::vector<Box> boxes(regions.size());
  std::ranges::transform(regions, boxes.begin(), &Region::box);
  return boxes;
}

}  // namespace

struct Offsets::State : Tracking {
  using Tracking::Tracking;
};

Offsets::Offsets(const Outline& reference, const Outline& secondary, const Options& options)
    : state_(std::make_shared<State>(reference, secondary, options)) {}

const Field& Offsets::layout() const { return state_->layout(); }
int Offsets::rounds() const { return state_->rounds(); }
Pair Offsets::reach() const { return state_->reach(); }
std::int64_t Offsets::cell_bytes() { return sizeof(Cell); }
Box Offsets::source(int side, const Box& block) const {
  return state_->region_for(side, Region::of(block)).box();
}
std::vector<Box> Offsets::sample(int side) const { return boxes_of(state_->sample_of(side)); }

std::vector<std::pair<Box, Box>> Offsets::surveyed(int side, Pair size) const {
  if (!state_->finds_fill()) return {};
  const Region whole = state_->whole(side);
  std::vector<std::pair<Box, Box>> pieces;
  for (const Region core : whole.cut(max(size / FillTally::kSquare, {1, 1}) * FillTally::kSquare))
    pieces.emplace_back(core.box(), Region{core.first, min(core.end + FillTally::kOverlap, whole.end)}.box());
  return pieces;
}

Offsets::Notes Offsets::survey(const Piece& piece, const Box& core) {
  return noted(FillTally::of(part_of(piece), Region::of(core)));
}

Offsets::Notes Offsets::decide(const std::array<std::vector<Notes>, 2>& surveys, const Sample& sample,
                               const Execution& execution) const {
  std::array<FillTally, 2> fill{};
  for (int side = 0; side < 2; ++side) {
    for (const Notes& notes : surveys.at(side)) fill.at(side).add(read_notes<FillTally>(notes).first);
  }
  const HeldSample held(sample);
  state_->warn_of(held.images(), execution.warning);
  return noted(state_->decide(held.images(), fill, blocks::Resources(execution)));
}

Array Offsets::match(int round, std::string_view state, const Box& block, const std::array<Piece, 2>& images,
                     const std::optional<Raster>& stable_mask, const Execution& execution) const {
  const auto [recipe, all] = read_notes<Recipe, Cell>(state);
  const Region own = Region::of(block);
  std::vector<Cell> cells = round == 0 ? state_->first_cells(own) : std::vector<Cell>();
  for (int y = own.first.row; round > 0 && y < own.end.row; ++y)
    std::copy_n(&all.at(std::int64_t{y} * layout().shape.col + own.first.col), own.size().col,
                std::back_inserter(cells));
  if (round == 0 && stable_mask) state_->mark_stable(cells, *stable_mask, images[0].first);
  const std::optional<MotionField> motion = state_->motion_of(recipe, all);
  const Part reference = part_of(images[0]);
  const Part secondary = part_of(images[1]);
  const Scene scene{reference, secondary, recipe.treatments, motion ? &*motion : nullptr};
  const blocks::Resources resources(execution);
  if (round == 0) state_->search_coarsely(scene, cells, resources);
  state_->match(round, scene, cells, resources, {});
  return copy_to(ArrayView(cells.data(), DType::uint8, {own.size().row, own.size().col, cell_bytes()}),
                 Device::cpu());
}

Offsets::Notes Offsets::conclude(int round, std::string_view state, const ArrayView& cells,
                                 const Sample& sample, const Execution& execution) const {
  Recipe recipe = read_notes<Recipe, Cell>(state).first;
  const Shape shape{layout().shape.row, layout().shape.col, cell_bytes()};
  require(cells.shape == shape && cells.dtype == DType::uint8,
          "the job's processes run different versions of wavefold");
  std::vector<Cell> all(layout().matches.size());
  copy_values(cells, ArrayView(all.data(), DType::uint8, shape));
  state_->conclude(round, HeldSample(sample).images(), recipe, all, blocks::Resources(execution));
  return noted(recipe, all);
}

Field Offsets::finish(std::string_view state, const Execution& execution) const {
  const auto [recipe, all] = read_notes<Recipe, Cell>(state);
  Field field = state_->finish(recipe, all, resolve_threads(execution.threads));
  warn_of_equal_windows(field, execution.warning);
  return field;
}

}  // namespace wavefold::distributed
