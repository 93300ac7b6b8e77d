// Checking the options, and laying out the windows.

#include <algorithm>
#include <climits>
#include <cstdlib>

#include "core/memory.hpp"
#include "offsets/checks.hpp"
#include "offsets/pair_text.hpp"

namespace wavefold::offsets {
namespace {

constexpr int kLargestWindow = 4096;

void require_range(std::string_view name, int value, int least, int most) {
  require(value >= least && value <= most, "`{}` must be from {} to {}, not {}", name, least, most, value);
}

void require_range(std::string_view name, Pair value, int least, int most) {
  require_range(name, value.row, least, most);
  require_range(name, value.col, least, most);
}

void check(const Options& options) {
  require_range("window", options.window, 4, kLargestWindow);
  require_range("search", options.search, 1, kLargestWindow);
  require_range("coarse_search", options.coarse_search.value_or(Pair{1, 1}), 1, kLargestWindow);
  require_range("skip", options.grid.skip, 1, kFarthest);
  require_range("margin", options.grid.margin, 0, kFarthest);
  require_range("start", {options.grid.start.row.value_or(0), options.grid.start.col.value_or(0)}, 0,
                kFarthest);
  require_range("count", {options.grid.count.row.value_or(1), options.grid.count.col.value_or(1)}, 1,
                kFarthest);
  require_range("gross_offset", options.gross_offset, -kFarthest, kFarthest);
  require_range("raw_oversampling", options.raw_oversampling, 1, 4);
  require_range("zoom", options.zoom, 1, 64);
  require_range("surface_oversampling", options.surface_oversampling, 1, 256);
  require_range("snr_box", options.snr_box, 2, INT_MAX);
  require_range("prefilter_width", options.prefilter_width, 3, 255);
  require(options.prefilter_width % 2 == 1, "`prefilter_width` must be odd, not {}", options.prefilter_width);
  require_range("max_window", options.max_window, 0, kLargestWindow);
  require(
      options.max_window == 0 || options.max_window >= 2 * std::max(options.window.row, options.window.col),
      "`max_window` must be at least twice the window of {}, not {}", pair_text(options.window),
      options.max_window);
  require(!options.coarse_search || options.gross_offsets.empty(),
          "`coarse_search` finds a gross offset for each window, so none can be given with it");
  require_range("deform", options.deform, 0, 20);
  require(options.deform == 0 || options.grid.centers.empty(),
          "`deform` needs a regular grid, but there are {} scattered `centers`", options.grid.centers.size());
  require(options.estimator == Estimator::refined || (options.deform == 0 && !options.stack),
          "`deform` and `stack` need `estimator=\"refined\"`");
  require(!options.destripe || options.stable_mask, "`destripe` needs `stable_mask`");
}

Pair regular_shape(Pair image, const Options& options, Pair automatic_start) {
  const Grid& grid = options.grid;
  const Pair room = max(image - automatic_start * 2 - options.window, {});
  const Pair shape{grid.count.row.value_or(room.row / grid.skip.row),
                   grid.count.col.value_or(room.col / grid.skip.col)};
  require(shape.row > 0 && shape.col > 0,
          "the grid has no window: with a window of {}, a search of {}, a skip of {} and a margin of {}, the "
          "image must be at least {}, but it is {}",
          pair_text(options.window), pair_text(options.search), pair_text(grid.skip),
          automatic_start.row - options.search.row,
          pair_text(automatic_start * 2 + options.window + grid.skip), pair_text(image));
  require(1.0 * shape.row * grid.skip.row <= kFarthest && 1.0 * shape.col * grid.skip.col <= kFarthest,
          "a grid of {} with a skip of {} is beyond any image", pair_text(shape), pair_text(grid.skip));
  return shape;
}

Pair shape_of_centers(const Grid& grid) {
  const int columns = grid.count.col.value_or(1);
  const Pair shape{grid.count.row.value_or(static_cast<int>(grid.centers.size() / columns)), columns};
  require(std::int64_t{shape.row} * shape.col == std::ssize(grid.centers),
          "there are {} centers, but a count of {}", grid.centers.size(), pair_text(shape));
  return shape;
}

}  // namespace

Field lay_out(const Shape& reference, const Options& options) {
  check(options);
  check_shape(reference, "the reference", options.stack);
  const Grid& grid = options.grid;
  const Pair image = plane_size(reference);
  const Pair gross = options.gross_offset;
  const Pair automatic = options.search + std::max({grid.margin, std::abs(gross.row), std::abs(gross.col)});
  const Pair start{grid.start.row.value_or(automatic.row), grid.start.col.value_or(automatic.col)};
  Field field{
      .shape = grid.centers.empty() ? regular_shape(image, options, automatic) : shape_of_centers(grid),
      .estimator = options.estimator,
      .reference_size = image,
      .skip = grid.centers.empty() ? std::optional(grid.skip) : std::nullopt};
  const std::int64_t count = std::int64_t{field.shape.row} * field.shape.col;
  require(count <= INT_MAX, "a grid of {} has too many windows", pair_text(field.shape));
  require(options.gross_offsets.empty() || std::ssize(options.gross_offsets) == count,
          "there are {} gross offsets, but the grid has {} = {} windows", options.gross_offsets.size(),
          pair_text(field.shape), count);
  require_memory(Device::cpu(), static_cast<double>(count * 5 * sizeof(Match)),
                 formatted("a grid of {}", pair_text(field.shape)));
  for (const Pair own : options.gross_offsets) require_range("gross_offset", own, -kFarthest, kFarthest);
  for (const Pair center : grid.centers) require_range("centers", center, -kFarthest, kFarthest);
  field.matches = with_room_for<Match>(count);
  for (int i = 0; i < count; ++i) {
    const Pair steps{i / field.shape.col * grid.skip.row, i % field.shape.col * grid.skip.col};
    Match& match = field.matches.emplace_back();
    match.corner = grid.centers.empty() ? start + steps : grid.centers[i] - options.window / 2;
    match.window = options.window;
    match.gross = options.gross_offsets.empty() ? gross : gross + options.gross_offsets[i];
  }
  return field;
}

}  // namespace wavefold::offsets
