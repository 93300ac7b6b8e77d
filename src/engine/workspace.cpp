#include "engine/workspace.hpp"

#include <algorithm>
#include <climits>

#include "core/text.hpp"

namespace wavefold::engine {

ComplexPlane complex_plane(Device device, float* memory, Pair size) {
  if (device.is_cuda()) return {{memory, 2 * size.col, 2}, {memory + 1, 2 * size.col, 2}};
  return {{memory, size.col}, {memory + std::int64_t{size.row} * size.col, size.col}};
}

Slot Workspace::place(Pair size, std::int64_t& next) const {
  // An odd pitch spreads a column over a GPU's banks, and an odd number of vectors over the CPU's cache sets.
  const int pitch = on_gpu_ ? size.col | 1 : round_up(size.col, kPlaneSlack) | kPlaneSlack;
  const std::int64_t offset = next;
  next += std::int64_t{pitch} * size.row;
  if (next > INT_MAX) throw MemoryError(formatted("a plane of {}x{} is too large", size.row, size.col));
  return {.offset = static_cast<int>(offset), .pitch = pitch};
}

Slot Workspace::near(Pair size) {
  const Slot slot = place(size, next_near_);
  near_floats_ = std::max(near_floats_, next_near_);
  return slot;
}

ComplexSlot Workspace::near_complex(Pair size) {
  const ComplexSlot slot = place_complex(size, next_near_);
  near_floats_ = std::max(near_floats_, next_near_);
  return slot;
}

ComplexSlot Workspace::place_complex(Pair size, std::int64_t& next) const {
  next = round_up<std::int64_t>(next, 2);
  const Slot first = place(size, next);
  const Slot second = place(size, next);
  if (on_gpu_) return {.offset = first.offset, .pitch = 2 * first.pitch};
  return {.offset = first.offset, .pitch = first.pitch, .to_im = second.offset - first.offset};
}

FarSlot Workspace::far(Pair size) {
  const auto [offset, pitch] = place(size, far_floats_);
  return {.offset = offset, .pitch = pitch};
}

LineSlot Workspace::line(int length, int count) {
  largest_transform_ = std::max(largest_transform_, std::int64_t{length} * count);
  const auto index = static_cast<int>(std::ranges::find(lengths_, length) - lengths_.begin());
  require(index < LineSlot::kMost, "a program has at most {} lengths", LineSlot::kMost);
  if (index == std::ssize(lengths_)) lengths_.push_back(length);
  return {.index = index};
}

double Workspace::bytes() const {
  return static_cast<double>(sizeof(float) *
                             (near_floats_ + spare_floats_ + far_floats_ + 2 * largest_transform_));
}

}  // namespace wavefold::engine
