#include "engine/workspace.hpp"

#include <algorithm>
#include <climits>

#include "core/text.hpp"

namespace wavefold::engine {
namespace {

/// Gives the offset of some planes from `next` on, and moves that past them.
int take(std::int64_t& next, Pair size, int pitch, int planes) {
  const auto offset = round_up<std::int64_t>(next, planes);
  next = offset + std::int64_t{planes} * pitch * size.row;
  if (next > INT_MAX) throw MemoryError(formatted("a plane of {}x{} is too large", size.row, size.col));
  return static_cast<int>(offset);
}

}  // namespace

ComplexPlane complex_plane(Device device, float* memory, Pair size) {
  if (device.is_cuda()) return {{memory, 2 * size.col, 2}, {memory + 1, 2 * size.col, 2}};
  return {{memory, size.col}, {memory + std::int64_t{size.row} * size.col, size.col}};
}

// An odd pitch spreads a column over a GPU's banks, and an odd number of vectors over the CPU's cache sets.
int Workspace::pitch_of(Pair size) const {
  return on_gpu_ ? size.col | 1 : round_up(size.col, kPlaneSlack) | kPlaneSlack;
}

Slot Workspace::place(Pair size, int planes, std::int64_t& tight) {
  const Slot slot{take(next_.roomy, size, pitch_of(size), planes), pitch_of(size),
                  take(tight, size, pitch_of(size), planes)};
  most_ = {std::max(most_.roomy, next_.roomy), std::max(most_.tight, next_.tight)};
  return slot;
}

ComplexSlot Workspace::place_complex(Pair size, std::int64_t& tight) {
  Slot both = place(size, 2, tight);
  if (on_gpu_) both.pitch *= 2;
  return {.re = both, .to_im = both.pitch * size.row};
}

FarSlot Workspace::far(Pair size) { return {take(far_floats_, size, pitch_of(size), 1), pitch_of(size)}; }

LineSlot Workspace::line(int length, int count) {
  largest_transform_ = std::max(largest_transform_, std::int64_t{length} * count);
  const auto index = static_cast<int>(std::ranges::find(lengths_, length) - lengths_.begin());
  require(index < LineSlot::kMost, "a program has at most {} lengths", LineSlot::kMost);
  if (index == std::ssize(lengths_)) lengths_.push_back(length);
  return {.index = index};
}

double Workspace::bytes() const {
  return static_cast<double>(sizeof(float) * (most_.roomy + far_floats_ + 2 * largest_transform_));
}

}  // namespace wavefold::engine
