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

int fast_along(const BlockGeometry& geometry, Axis axis, int least) {
  return engine::fast_grid({least, least, least}, geometry.half_rows).*axis;
}

/// From the uncut axis to the smallest blocks whose halos are not nearly all of them.
std::vector<AxisCut> cuts_along(const BlockGeometry& geometry, Axis axis) {
  const int size = extent_of(geometry.shape).*axis;
  const int halo = geometry.halo.*axis;
  const int margin = geometry.margin.*axis;
  std::vector<AxisCut> cuts{{1, size + halo, size, size, geometry.whole_grid.*axis}};
  if ((geometry.whole_rows && axis == &Extent::x) || (geometry.whole_columns && axis == &Extent::y))
    return cuts;
  for (const int length : std::views::reverse(engine::kFusedLengths)) {
    const int step = length - margin - halo;
    if (step < std::max(4, halo / 8)) break;
    const int count = ceil_div(geometry.tiles ? size - halo : size, step);
    if (count <= cuts.back().count) continue;
    const int window = halo + ceil_div(geometry.tiles ? size - halo : size, count);
    const int core = geometry.tiles ? window - halo / 2 + 1 : window - halo;
    cuts.push_back({count, window, core, window, fast_along(geometry, axis, window + margin)});
  }
  return cuts;
}

BlockSizes sizes_of(const PerAxis<AxisCut>& cuts) {
  return {.core = per_axis([](AxisCut cut) { return cut.core; }, cuts),
          .window = per_axis([](AxisCut cut) { return cut.window; }, cuts),
          .grid = per_axis([](AxisCut cut) { return cut.grid; }, cuts)};
}

double voxels(Extent extent) { return 1.0 * extent.z * extent.y * extent.x; }

PerAxis<std::vector<AxisCut>> cuts_of(const BlockGeometry& geometry) {
  return {cuts_along(geometry, &Extent::z), cuts_along(geometry, &Extent::y),
          cuts_along(geometry, &Extent::x)};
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

Shape block_of(const BlockGeometry& geometry, const PerAxis<AxisCut>& cuts) {
  return shape_of(per_axis([](AxisCut cut) { return cut.block; }, cuts), geometry.shape.size());
}

/// The block whose pass is quickest, among those that fit.
Shape quickest_block(const BlockGeometry& geometry, const Resources& resources,
                     const std::vector<WorkerConfig>& configs, const BlockMemoryOf& memory) {
  // At both ends of a pass some lanes idle, for about as long as they would take over this many more blocks.
  int idle_blocks = -1;
  for (const WorkerConfig& config : configs) idle_blocks += config.lanes;
  if (geometry.tiles) idle_blocks = static_cast<int>(configs.size()) - 1;  // their time is nearly all compute

  const PerAxis<std::vector<AxisCut>> all = cuts_of(geometry);
  const auto by_cost = ranked(all, idle_blocks);
  const auto shortfall = [&](const PerAxis<AxisCut>& cuts) {
    const BlockSizes sizes = sizes_of(cuts);
    return resources.shortfall(configs, sizes.grid, memory(sizes));
  };
  const auto smallest =
      per_axis([](const auto& cuts) { return std::ranges::min(cuts, {}, &AxisCut::grid); }, all);
  if (const auto reason = shortfall(smallest)) {
    throw MemoryError(formatted("{} {}, even in {} of {}", geometry.job, *reason,
                                geometry.tiles ? "tiles" : "blocks",
                                shape_text(shape_of(sizes_of(smallest).window, geometry.shape.size()))));
  }
  const auto best =
      std::ranges::find_if(by_cost, [&](const auto& entry) { return !shortfall(entry.second); });
  if (const double slowdown = best->first / by_cost.front().first; slowdown > 10) {
    warn(
        resources.execution().warning,
        formatted("{} in so little memory takes about {} times the work, as the halos are most of each block",
                  geometry.job, std::lround(slowdown)));
  }
  return block_of(geometry, best->second);
}

}  // namespace

BlockGrid cut_into(const BlockGeometry& geometry, const Shape& block) {
  const auto each_axis = [&](const auto& make) {
    return shape_of(per_axis(make, geometry.halo), geometry.shape.size());
  };
  if (geometry.tiles)
    return BlockGrid::tiles(geometry.shape, block, each_axis([](int halo) { return halo / 2; }));
  return {geometry.shape, block, each_axis([](int halo) { return halo + 1; })};
}

Shape block_within(const BlockAllowance& allowance, const BlockGeometry& geometry) {
  constexpr double kBytesPerVoxel = BlockAllowance::kBytesPerVoxel;
  const auto& [block, bytes, preferred_voxels] = allowance;
  if (!block.empty()) return block.size() == 1 ? Shape(geometry.shape.size(), block.front()) : block;
  const auto by_cost = ranked(cuts_of(geometry), 0);
  const auto grid_voxels = [](const auto& entry) { return voxels(sizes_of(entry.second).grid); };
  // Under three halos across, a block is mostly halo.
  const double ample = std::max(preferred_voxels,
                                voxels(per_axis([](int halo, int whole) { return std::min(3 * halo, whole); },
                                                geometry.halo, geometry.whole_grid)));
  for (const double limit : {std::min(ample, bytes / kBytesPerVoxel), bytes / kBytesPerVoxel}) {
    const auto best =
        std::ranges::find_if(by_cost, [&](const auto& entry) { return grid_voxels(entry) <= limit; });
    if (best != by_cost.end()) return block_of(geometry, best->second);
  }
  const double least = kBytesPerVoxel * grid_voxels(std::ranges::min(by_cost, {}, grid_voxels));
  throw MemoryError(formatted("{} needs {} for its smallest block, but the limit is {}", geometry.job,
                              bytes_text(1.006 * least), bytes_text(bytes)));
}

BlockSizes sizes_of(const BlockGrid& blocks, const BlockGeometry& geometry) {
  BlockSizes sizes{
      .core = extent_of(blocks.largest_core()), .window = extent_of(blocks.largest_window()), .grid = {}};
  for (const Axis axis : {&Extent::z, &Extent::y, &Extent::x}) {
    const bool is_cut = sizes.core.*axis < extent_of(geometry.shape).*axis;
    if (!is_cut) sizes.window.*axis = sizes.core.*axis;
    sizes.grid.*axis = is_cut ? fast_along(geometry, axis, sizes.window.*axis + geometry.margin.*axis)
                              : geometry.whole_grid.*axis;
  }
  return sizes;
}

std::optional<Layout> whole_layout(const BlockGeometry& geometry, const Resources& resources,
                                   const BlockMemoryOf& memory) {
  const Extent size = extent_of(geometry.shape);
  const BlockSizes sizes{.core = size, .window = size, .grid = geometry.whole_grid};
  const std::vector configs{resources.best_config()};
  if (!resources.execution().block.empty() || resources.shortfall(configs, sizes.grid, memory(sizes)))
    return std::nullopt;
  const Shape block = shape_of(per_axis(std::plus{}, size, geometry.halo), geometry.shape.size());
  return Layout{.blocks = cut_into(geometry, block), .sizes = sizes, .configs = configs};
}

Layout choose_layout(const BlockGeometry& geometry, const Resources& resources,
                     std::vector<WorkerConfig> configs, const BlockMemoryOf& memory) {
  Shape block = resources.execution().block;
  if (block.size() == 1) block.resize(geometry.shape.size(), block.front());
  BlockGrid blocks =
      cut_into(geometry, block.empty() ? quickest_block(geometry, resources, configs, memory) : block);
  const BlockSizes sizes = sizes_of(blocks, geometry);
  if (blocks.size() == 1) configs = {resources.best_config()};
  if (const auto reason = resources.shortfall(configs, sizes.grid, memory(sizes))) {
    throw MemoryError(
        formatted("{} in blocks of {} {}", geometry.job, shape_text(blocks.largest_window()), *reason));
  }
  return {.blocks = std::move(blocks),
          .sizes = sizes,
          .configs = std::move(configs),
          .only_block = resources.execution().only_block};
}

}  // namespace wavefold::blocks
