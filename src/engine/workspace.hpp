#pragma once

#include <cstdint>
#include <vector>

#include "engine/team.hpp"
#include "wavefold/device.hpp"

namespace wavefold::engine {

/// Lays a complex plane over as many pairs of floats, as the device wants it.
ComplexPlane complex_plane(Device device, float* memory, Pair size);

/// Lays out the planes and transforms that each team of a program has to itself.
class Workspace {
 public:
  explicit Workspace(Device device) : on_gpu_(device.is_cuda()) {}

  /// A count of floats in each layout.
  struct Mark {
    std::int64_t roomy = 0;
    std::int64_t tight = 0;
  };

  Slot near(Pair size) { return place(size, 1, next_.tight); }
  ComplexSlot near_complex(Pair size) { return place_complex(size, next_.tight); }
  Spare<Slot> spare(Pair size) { return {place(size, 1, spare_floats_)}; }
  Spare<ComplexSlot> spare_complex(Pair size) { return {place_complex(size, spare_floats_)}; }
  /// Says that no transform touches a spare plane. Those then cost little in global memory, and go there to
  /// make room for a second team.
  void declare_spares_untransformed() { transforms_spares_ = false; }
  FarSlot far(Pair size);
  /// For up to `count` transforms of `length` at a time.
  LineSlot line(int length, int count);

  /// Near planes laid out after `rewind(mark)` share the memory of those since `mark()`.
  [[nodiscard]] Mark mark() const { return next_; }
  void rewind(Mark mark) { next_ = mark; }

  [[nodiscard]] std::int64_t near_floats() const { return most_.roomy; }
  /// The tight layout's near and spare ones.
  [[nodiscard]] std::int64_t tight_floats() const { return most_.tight; }
  [[nodiscard]] std::int64_t spare_floats() const { return spare_floats_; }
  [[nodiscard]] bool transforms_spares() const { return transforms_spares_; }
  [[nodiscard]] std::int64_t far_floats() const { return far_floats_; }
  [[nodiscard]] const std::vector<int>& lengths() const { return lengths_; }
  /// The most complex values in one call of `transform`.
  [[nodiscard]] std::int64_t largest_transform() const { return largest_transform_; }
  /// An upper bound on what one team takes.
  [[nodiscard]] double bytes() const;

 private:
  [[nodiscard]] int pitch_of(Pair size) const;
  /// Some planes in a row, at `tight` in that layout.
  Slot place(Pair size, int planes, std::int64_t& tight);
  ComplexSlot place_complex(Pair size, std::int64_t& tight);

  bool on_gpu_;
  bool transforms_spares_ = true;
  Mark next_;
  Mark most_;
  std::int64_t spare_floats_ = 0;
  std::int64_t far_floats_ = 0;
  std::int64_t largest_transform_ = 0;
  std::vector<int> lengths_;
};

}  // namespace wavefold::engine
