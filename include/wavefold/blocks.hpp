#pragma once

// Cutting a volume into blocks with halos, and running a pass over them on any mix of workers.

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "wavefold/array.hpp"

namespace wavefold {

struct Block {
  Box core;    ///< What it yields. The cores of a grid cover the volume once.
  Box window;  ///< What it reads: the core and its halo, which may reach outside the volume.
};

class BlockGrid {
 public:
  /// For a convolution with a kernel of shape `kernel`: windows of at most `block` voxels, which start (K -
  /// 1) / 2 before their cores and end K / 2 after them. Throws if that leaves no core. Along an axis, all
  /// cores but the last have one size, as the chunks of a Zarr array do.
  BlockGrid(const Shape& shape, const Shape& block, const Shape& kernel);

  /// Windows of one shape, at most `tile`, that lie inside the volume and reach at least `overlap` beyond
  /// their cores, except at its faces.
  static BlockGrid tiles(const Shape& shape, const Shape& tile, const Shape& overlap);

  /// The same with cores of one size, but for the last along an axis. That can take one more tile on each.
  static BlockGrid even_tiles(const Shape& shape, const Shape& tile, const Shape& overlap);

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] std::int64_t size() const;
  /// Blocks are in C order.
  [[nodiscard]] Block operator[](std::int64_t index) const;
  [[nodiscard]] Shape largest_core() const;
  [[nodiscard]] Shape largest_window() const;

 private:
  struct Cut {
    std::int64_t core_begin;
    std::int64_t core_end;
    std::int64_t window_begin;
    std::int64_t window_end;
  };
  BlockGrid(const Shape& shape, const Shape& block, const Shape& halo, bool inward);

  Shape shape_;
  std::vector<std::vector<Cut>> cuts_;  ///< By axis.
};

/// What a block may take in a job that other processes run. Their devices are not known, and the blocks must
/// be the same when the job resumes, so the choice depends on nothing else.
struct BlockAllowance {
  static constexpr double kBytesPerVoxel = 48;  ///< Of the padded grid: a plan, a window and a result.
  Shape block;                                  ///< If it is asked for.
  double bytes;
  double preferred_voxels;
};

/// One worker's attempt at one block. An idle worker repeats a block that a slower one is holding up, and the
/// first to `claim` it wins. The loser's calls into this library then end early, by an exception that must be
/// let through.
class BlockTask {
 public:
  BlockTask(const BlockTask&) = delete;
  BlockTask& operator=(const BlockTask&) = delete;

  /// Call it before writing the result, and write nothing if it is false.
  [[nodiscard]] virtual bool claim() = 0;
  /// Throws if the attempt is no longer wanted. Long work of the worker's own should call it now and then.
  virtual void check() const = 0;

  std::int64_t index = 0;
  Block block{};
  int lane = 0;

 protected:
  BlockTask() = default;
  ~BlockTask() = default;
};

struct Worker {
  std::function<void(BlockTask&)> work;
  int lanes = 1;  ///< Threads that call `work`, so that one block's transfers overlap another's compute.
  double seconds_per_block =
      0;  ///< Learned by each pass, so that the next keeps its last blocks from slow workers.
};

/// Has the workers draw every block from one queue. The first failure stops them all, and is rethrown.
/// `progress` is called about 20 times a second.
void run_pass(const BlockGrid& grid, std::span<Worker> workers, const ProgressCallback& progress = {});

/// A volume that is read a box at a time, from several threads at once.
struct Source {
  Shape shape;
  DType dtype = DType::float32;
  std::function<Array(const Box&)> read;
};

/// Takes the float32 parts of a result, in any order and from several threads at once.
using Sink = std::function<void(const Shape& origin, const ArrayView& part)>;

}  // namespace wavefold
