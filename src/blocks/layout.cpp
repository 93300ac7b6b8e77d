#include "blocks/layout.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/text.hpp"
#include "engine/lengths.hpp"

namespace wavefold::blocks {
namespace {

using Axis = int Extent::*;
using engine::extent_of;
using engine::PerAxis;
using engine::shape_of;

/// One way to cut one axis.
struct AxisCut {
  int count;
  int block;  ///< What gives this cut to a `BlockGrid`.
  int core;
  int window;
  int grid;
};

int fast_along(const Cutting& cutting, Axis axis, int least) {
  return engine::fast_grid({least, least, least}, cutting.half_rows).*axis;
}

/// From the uncut axis to the smallest blocks whose halos are not nearly all of them.
std::vector<AxisCut> cuts_along(const Cutting& cutting, Axis axis) {
  const int size = extent_of(cutting.shape).*axis;
  const int halo = cutting.halo.*axis;
  const int margin = cutting.margin.*axis;
  std::vector<AxisCut> cuts{{1, size + halo, size, size, cutting.whole_grid.*axis}};
  if (cutting.whole_rows && axis == &Extent::x) return cuts;
  for (const int length : std::views::reverse(engine::kFusedLengths)) {
    const int step = length - margin - halo;
    if (step < std::max(4, halo / 8)) break;
    const int count = ceil_div(cutting.tiles ? size - halo : size, step);
    if (count <= cuts.back().count) continue;
    const int window = halo + ceil_div(cutting.tiles ? size - halo : size, count);
    const int core = cutting.tiles ? window - halo / 2 + 1 : window - halo;
    cuts.push_back({count, window, core, window, fast_along(cutting, axis, window + margin)});
  }
  return cuts;
}

BlockSizes sizes_of(const PerAxis<AxisCut>& cuts) {
  return {.core = per_axis([](AxisCut cut) { return cut.core; }, cuts),
          .window = per_axis([](AxisCut cut) { return cut.window; }, cuts),
          .grid = per_axis([](AxisCut cut) { return cut.grid; }, cuts)};
}

double voxels(Extent extent) { return 1.0 * extent.z * extent.y * extent.x; }

PerAxis<std::vector<AxisCut>> cuts_of(const Cutting& cutting) {
  return {cuts_along(cutting, &Extent::z), cuts_along(cutting, &Extent::y), cuts_along(cutting, &Extent::x)};
}

/// Every combination with its cost, cheapest first.
std::vector<std::pair<double, PerAxis<AxisCut>>> ranked(const PerAxis<std::vector<AxisCut>>& all,
                                                        int idle_blocks) {
  std::vector<std::pair<double, PerAxis<AxisCut>>> by_cost;
  for (const AxisCut& z : all.z) {
    for (const AxisCut& y : all.y) {
      for (const AxisCut& x : all.x) {
        // Each row and each block has a fixed cost too.
        const double per_block = voxels({z.grid, y.grid, x.grid + 16}) + 2e4;
        by_cost.emplace_back(per_block * (voxels({z.count, y.count, x.count}) + idle_blocks),
                             PerAxis<AxisCut>{z, y, x});
      }
    }
  }
  std::ranges::sort(by_cost, {}, [](const auto& entry) { return entry.first; });
  return by_cost;
}

Shape block_of(const Cutting& cutting, const PerAxis<AxisCut>& cuts) {
  return shape_of(per_axis([](AxisCut cut) { return cut.block; }, cuts), cutting.shape.size());
}

/// The block whose pass is quickest, among those that fit.
Shape quickest_block(const Cutting& cutting, const Resources& resources, const std::vector<Seat>& seats,
                     const DemandOf& demand) {
  // At both ends of a pass some lanes idle, for about as long as they would take over this many more blocks.
  int idle_blocks = -1;
  for (const Seat& seat : seats) idle_blocks += seat.lanes;
  if (cutting.tiles) idle_blocks = static_cast<int>(seats.size()) - 1;  // their time is nearly all compute

  const PerAxis<std::vector<AxisCut>> all = cuts_of(cutting);
  const auto by_cost = ranked(all, idle_blocks);
  const auto shortfall = [&](const PerAxis<AxisCut>& cuts) {
    const BlockSizes sizes = sizes_of(cuts);
    return resources.shortfall(seats, sizes.grid, demand(sizes));
  };
  const auto smallest =
      per_axis([](const auto& cuts) { return std::ranges::min(cuts, {}, &AxisCut::grid); }, all);
  if (const auto reason = shortfall(smallest)) {
    throw MemoryError(concat(cutting.job, " ", *reason, ", even in ", cutting.tiles ? "tiles" : "blocks",
                             " of ", shape_text(shape_of(sizes_of(smallest).window, cutting.shape.size()))));
  }
  const auto best =
      std::ranges::find_if(by_cost, [&](const auto& entry) { return !shortfall(entry.second); });
  if (const double slowdown = best->first / by_cost.front().first; slowdown > 10) {
    warn(resources.execution().warning,
         concat(cutting.job, " in so little memory takes about ", std::lround(slowdown),
                " times the work, as the halos are most of each block"));
  }
  return block_of(cutting, best->second);
}

}  // namespace

BlockGrid cut_into(const Cutting& cutting, const Shape& block) {
  const auto each_axis = [&](const auto& make) {
    return shape_of(per_axis(make, cutting.halo), cutting.shape.size());
  };
  if (cutting.tiles)
    return BlockGrid::tiles(cutting.shape, block, each_axis([](int halo) { return halo / 2; }));
  return {cutting.shape, block, each_axis([](int halo) { return halo + 1; })};
}

Shape Allowance::block_for(const Cutting& cutting) const {
  if (!block.empty()) return block.size() == 1 ? Shape(cutting.shape.size(), block.front()) : block;
  const auto by_cost = ranked(cuts_of(cutting), 0);
  const auto grid_voxels = [](const auto& entry) { return voxels(sizes_of(entry.second).grid); };
  // Under three halos across, a block is mostly halo.
  const double ample = std::max(preferred_voxels,
                                voxels(per_axis([](int halo, int whole) { return std::min(3 * halo, whole); },
                                                cutting.halo, cutting.whole_grid)));
  for (const double limit : {std::min(ample, bytes / kBytesPerVoxel), bytes / kBytesPerVoxel}) {
    const auto best =
        std::ranges::find_if(by_cost, [&](const auto& entry) { return grid_voxels(entry) <= limit; });
    if (best != by_cost.end()) return block_of(cutting, best->second);
  }
  const double least = kBytesPerVoxel * grid_voxels(std::ranges::min(by_cost, {}, grid_voxels));
  throw MemoryError(concat(cutting.job, " needs ", bytes_text(1.006 * least),
                           " for its smallest block, but the limit is ", bytes_text(bytes)));
}

BlockSizes sizes_of(const BlockGrid& blocks, const Cutting& cutting) {
  BlockSizes sizes{
      .core = extent_of(blocks.largest_core()), .window = extent_of(blocks.largest_window()), .grid = {}};
  for (const Axis axis : {&Extent::z, &Extent::y, &Extent::x}) {
    const bool is_cut = sizes.core.*axis < extent_of(cutting.shape).*axis;
    if (!is_cut) sizes.window.*axis = sizes.core.*axis;
    sizes.grid.*axis = is_cut ? fast_along(cutting, axis, sizes.window.*axis + cutting.margin.*axis)
                              : cutting.whole_grid.*axis;
  }
  return sizes;
}

std::optional<Layout> whole_layout(const Cutting& cutting, const Resources& resources,
                                   const DemandOf& demand) {
  const Extent size = extent_of(cutting.shape);
  const BlockSizes sizes{.core = size, .window = size, .grid = cutting.whole_grid};
  const std::vector seats{resources.best_seat()};
  if (!resources.execution().block.empty() || resources.shortfall(seats, sizes.grid, demand(sizes)))
    return std::nullopt;
  const Shape block = shape_of(per_axis(std::plus{}, size, cutting.halo), cutting.shape.size());
  return Layout{.blocks = cut_into(cutting, block), .sizes = sizes, .seats = seats};
}

Layout choose_layout(const Cutting& cutting, const Resources& resources, std::vector<Seat> seats,
                     const DemandOf& demand) {
  Shape block = resources.execution().block;
  if (block.size() == 1) block.resize(cutting.shape.size(), block.front());
  BlockGrid blocks =
      cut_into(cutting, block.empty() ? quickest_block(cutting, resources, seats, demand) : block);
  const BlockSizes sizes = sizes_of(blocks, cutting);
  if (blocks.size() == 1) seats = {resources.best_seat()};
  if (const auto reason = resources.shortfall(seats, sizes.grid, demand(sizes))) {
    throw MemoryError(
        concat(cutting.job, " in blocks of ", shape_text(blocks.largest_window()), " ", *reason));
  }
  return {.blocks = std::move(blocks), .sizes = sizes, .seats = std::move(seats)};
}

}  // namespace wavefold::blocks
