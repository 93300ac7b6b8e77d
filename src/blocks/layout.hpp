#pragma once

// Choosing the blocks for a job.

#include <functional>

#include "blocks/resources.hpp"
#include "engine/lengths.hpp"
#include "wavefold/blocks.hpp"

namespace wavefold::blocks {

using engine::Extent;

/// How a job can be cut.
struct Cutting {
  std::string job;  ///< Names it in messages.
  Shape shape;
  Extent halo;         ///< Of both sides together.
  Extent whole_grid;   ///< What an axis that is not cut is transformed on.
  bool tiles = false;  ///< As in `BlockGrid::tiles`.
  Extent margin{};     ///< What a window's grid needs beyond the window.
  bool whole_rows = false;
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
  std::vector<Seat> seats;
};

/// What a block may take in a job that other processes run. Their devices are not known, and the blocks must
/// be the same when the job resumes, so the choice depends on nothing else.
struct Allowance {
  static constexpr double kBytesPerVoxel = 48;  ///< Of the padded grid: a plan, a window and a result.
  Shape block;                                  ///< If it is asked for.
  double bytes;
  double preferred_voxels;

  [[nodiscard]] Shape block_for(const Cutting& cutting) const;
};

using DemandOf = std::function<Demand(const BlockSizes&)>;

BlockGrid cut_into(const Cutting& cutting, const Shape& block);

BlockSizes sizes_of(const BlockGrid& blocks, const Cutting& cutting);

/// The whole volume as one block on the best seat, if it fits there and no block shape is asked for.
std::optional<Layout> whole_layout(const Cutting& cutting, const Resources& resources,
                                   const DemandOf& demand);

/// The blocks asked for, or else those that fit with the least work. Throws a `MemoryError` that says what
/// the smallest needs if none fits.
Layout choose_layout(const Cutting& cutting, const Resources& resources, std::vector<Seat> seats,
                     const DemandOf& demand);

}  // namespace wavefold::blocks
