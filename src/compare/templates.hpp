#pragma once

#include "wavefold/compare/templates.hpp"

namespace wavefold::compare {

/// A host copy less its background, which is the median outside the largest sphere that fits its box.
Array without_background(const ArrayView& particle);

/// Where a particle is: the voxels at which it passes a fifth of its signed extreme, once it is smoothed.
class Core {
 public:
  Core() = default;
  /// Of a host array without a background.
  explicit Core(const Array& particle);

  [[nodiscard]] double diameter() const { return diameter_; }
  /// No voxel lies farther from the centre.
  [[nodiscard]] double reach() const { return reach_; }
  /// From the centre to the middle of its bounding box.
  [[nodiscard]] double off_center() const;
  /// The unit vector along which it spreads most.
  [[nodiscard]] Vector long_axis() const;
  /// The share of it that lies in a copy in this pose.
  [[nodiscard]] double overlap(const Pose& pose) const;

 private:
  Shape shape_;
  std::vector<bool> holds_;
  std::vector<Vector> sites_;  ///< From the centre.
  double diameter_ = 0;
  double reach_ = 0;
};

}  // namespace wavefold::compare
