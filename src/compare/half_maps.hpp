#pragma once

#include "compare/shells.hpp"

namespace wavefold::compare {

/// Two half maps on one device. They are computed with in a common unit that keeps float32 in its range.
class HalfMaps {
 public:
  HalfMaps(const ArrayView& first, const ArrayView& second, double pixel_size, const Execution& execution)
      : processor(execution, first.device), batch{2, extent_of(first.shape)} {
    require_same_shape(first.shape, "the first half map", second.shape, "the second");
    require_pixel_size(pixel_size);
    halves_ = {processor.bring(first), processor.bring(second)};
    unit = std::max(Scaling::unit_power(processor.finite_moments(halves_[0], "the first half map")).unit,
                    Scaling::unit_power(processor.finite_moments(halves_[1], "the second half map")).unit);
  }

  [[nodiscard]] Batch one() const { return {1, batch.extent}; }

  /// One after the other, times a mask if there is one.
  void write_both(float* volumes, const float* mask = nullptr) const {
    for (const Resident& half : halves_) {
      processor.queue().each(one(), Convert{volumes, half.elements, 0, 1 / unit, {}, mask});
      volumes += batch.voxels_per_item();
    }
  }

  void write_mean(float* volume, double in_unit) const {
    processor.queue().each(one(),
                           Convert{volume, halves_[0].elements, 0, 0.5 / in_unit, halves_[1].elements});
  }

  VolumeProcessor processor;
  Batch batch;
  double unit;

 private:
  std::array<Resident, 2> halves_;
};

}  // namespace wavefold::compare
