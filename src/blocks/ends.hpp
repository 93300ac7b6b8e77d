#pragma once

// The two ends of a block-wise job, each an array or a stream.

#include <mutex>

#include "core/turn.hpp"
#include "engine/volume.hpp"
#include "wavefold/blocks.hpp"

namespace wavefold::blocks {

/// Voxels that belong at `origin` of a block's window.
struct Piece {
  ArrayView voxels;
  engine::Extent origin{};
  Shape position{};  ///< In the volume.
  Array storage{};
};

class Input {
 public:
  Input(ArrayView array) : shape_(array.shape), array_(std::move(array)) {}
  Input(const Source& source) : shape_(source.shape), source_(&source) {}

  [[nodiscard]] const Shape& shape() const { return shape_; }
  /// The voxels of a box, in the order of their origins. Where it reaches outside, the volume repeats.
  [[nodiscard]] std::vector<Piece> read(const Box& box) const;

 private:
  Shape shape_;
  ArrayView array_;
  const Source* source_ = nullptr;
};

class Output {
 public:
  Output(OutputView array) : array_(std::move(array)) {}
  Output(const Sink& sink) : sink_(&sink) {}

  /// Has `read(destination)` fetch the core from a plan, if the task wins it. A stream is written after the
  /// plan's `turn` is given up.
  template <class Read>
  void deliver(BlockTask& task, std::unique_lock<Turn> turn, const Read& read) const {
    const Box& core = task.block.core;
    if (sink_ == nullptr) {
      if (task.claim()) read(engine::Destination(array_, core));
      return;
    }
    const Array part(core.shape);
    read(engine::Destination(OutputView(part)));
    turn.unlock();
    if (task.claim()) (*sink_)(core.origin, part);
  }

 private:
  OutputView array_;
  const Sink* sink_ = nullptr;
};

/// The host memory that a lane holds of a stream: first a window of the source, then a core of the result.
inline double streamed_bytes(engine::Extent window, engine::Extent core, DType dtype) {
  return static_cast<double>(
      std::max(voxel_count(window) * size_of(dtype), voxel_count(core) * size_of(DType::float32)));
}

/// The part of a box inside a volume.
Box clipped(Box box, const Shape& shape);

}  // namespace wavefold::blocks
