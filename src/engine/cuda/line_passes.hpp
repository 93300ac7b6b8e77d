#pragma once

#include <map>

#include "engine/cuda/line_pass.hpp"
#include "engine/cuda/menu.hpp"
#include "engine/queue.hpp"

namespace wavefold::engine::cuda {

class GpuQueue;

/// Lays out a queue's exact-size transforms with hooks, in float32, as passes of our own. Without hooks they
/// are no faster than cuFFT's.
class LinePasses {
 public:
  explicit LinePasses(GpuQueue& queue) : queue_(queue) {}

  /// Whether every length has only small factors, and a tile that fits with so many lines more.
  [[nodiscard]] bool suit(Extent extent, int more_lines = 0) const;

  Parts transform(const PlaneTransform& job);
  /// Says whether its last pass did the binning.
  bool forward(const RealTransform& job);

 private:
  struct Tables {
    LineStages line;
    Scratch<Value> twiddles;
    Scratch<int> starts;
  };

  const LineStages& stages_of(int length);
  /// A pass over whole lines, with up to 2^`most_bits` of them in a tile.
  LinePass pass_along(int length, int lines, int most_bits, Extent extent, int more_lines = 0);
  /// Its threads load runs of a row.
  LinePass pass_along_rows(int lines, int most_bits, Extent extent);
  /// Runs a pass along z as the job's binning, if there is room for the bins beside a whole tile.
  bool start_binning(LinePass pass, const RealTransform& job);
  Parts start(LinePass pass, int items, const AnyLoop& hook, int reach = 0, std::int64_t state_bytes = 0);

  GpuQueue& queue_;
  std::map<int, Tables> tables_;
};

}  // namespace wavefold::engine::cuda
