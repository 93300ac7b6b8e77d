#pragma once

// Choosing the blocks for a job.

#include <functional>

#include "blocks/resources.hpp"
#include "engine/lengths.hpp"
#include "wavefold/blocks.hpp"

namespace wavefold::blocks {

using engine::Extent;

/// How a job can be cut.
struct BlockGeometry {
  std::string job;  ///< Names it in messages.
  Shape shape;
  Extent halo;         ///< Of both sides together.
  Extent whole_grid;   ///< What an axis that is not cut is transformed on.
  bool tiles = false;  ///< As in `BlockGrid::tiles`.
  Extent margin{};     ///< What a window's grid needs beyond the window.
  bool whole_rows = false;
  bool whole_columns = false;
  std::span<const int> half_rows = engine::kFusedLengths;  ///< As in `engine::fast_grid`.
};

/// The largest sizes among a job's blocks.
struct BlockSizes {
  Extent core;
  Extent window;  ///< On an axis that is not cut, the volume's size.
  Extent grid;
};

struct Layout {
  BlockGrid blocks;
  BlockSizes sizes;
  std::vector<WorkerConfig> configs;
  std::optional<std::int64_t> only_block{};  ///< As in `Execution`.
};

/// The block that is asked for, or else the quickest that the allowance lets through.
Shape block_within(const BlockAllowance& allowance, const BlockGeometry& geometry);

using BlockMemoryOf = std::function<BlockMemory(const BlockSizes&)>;

BlockGrid cut_into(const BlockGeometry& geometry, const Shape& block);

BlockSizes sizes_of(const BlockGrid& blocks, const BlockGeometry& geometry);

/// The whole volume as one block on the best worker, if it fits there and no block shape is asked for.
std::optional<Layout> whole_layout(const BlockGeometry& geometry, const Resources& resources,
                                   const BlockMemoryOf& memory);

/// The blocks asked for, or else those that fit with the least work. Throws a `MemoryError` that says what
/// the smallest needs if none fits.
Layout choose_layout(const BlockGeometry& geometry, const Resources& resources,
                     std::vector<WorkerConfig> configs, const BlockMemoryOf& memory);

}  // namespace wavefold::blocks
