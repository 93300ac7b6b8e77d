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
    moments_ = {processor.finite_moments(halves_[0], "the first half map"),
                processor.finite_moments(halves_[1], "the second half map")};
    unit = std::max(Scaling::unit_power(moments_[0]).unit, Scaling::unit_power(moments_[1]).unit);
  }

  [[nodiscard]] Batch one() const { return {1, batch.extent}; }

  /// From now on each half loses its mean outside the mask, if that exceeds 10 standard deviations. The
  /// mask's own edge would correlate otherwise.
  void drop_levels(const float* mask) {
    for (std::size_t i = 0; i < 2; ++i) {
      const Scaling own = Scaling::standard(moments_.at(i));
      const double outside =
          own.level +
          own.unit * processor.background(processor.floats(halves_.at(i), own).get(), mask, batch.extent);
      levels_.at(i) = std::abs(outside) > 10 * own.unit ? outside : 0;
    }
  }

  /// One after the other, times a mask if there is one.
  void write_both(float* volumes, const float* mask = nullptr) const {
    for (std::size_t i = 0; i < 2; ++i) {
      processor.queue().each(one(),
                             Convert{volumes, halves_.at(i).elements, levels_.at(i), 1 / unit, {}, mask});
      volumes += batch.voxels_per_item();
    }
  }

  void write_mean(float* volume, double in_unit) const {
    processor.queue().each(one(), Convert{volume, halves_[0].elements, levels_[0] + levels_[1], 0.5 / in_unit,
                                          halves_[1].elements});
  }

  VolumeProcessor processor;
  Batch batch;
  double unit;

 private:
  std::array<Resident, 2> halves_;
  std::array<Moments, 2> moments_{};
  std::array<double, 2> levels_{};
};

}  // namespace wavefold::compare
