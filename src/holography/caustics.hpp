#pragma once

// An object adds no light, so its image in focus is nowhere much brighter than the beam. A round cell is a
// lens, whose caustics further on can be sharper than its own image.

#include <functional>

#include "holography/samples.hpp"

namespace wavefold::holography {

/// The light by which images pass the beam, whose level is taken from one of them.
class ExcessLight {
 public:
  explicit ExcessLight(const HostPlane& image);

  /// Whether that image is anywhere 40 % brighter than the beam.
  [[nodiscard]] bool has_caustics() const { return has_caustics_; }
  /// The mean of max(intensity / beam - 1, 0)^2.
  [[nodiscard]] double of(const HostPlane& image) const;

 private:
  std::vector<double> beam_;
  bool has_caustics_ = false;
};

/// Gives the excess at some distances from a focus, in depths of field.
using ExcessAt = std::function<std::vector<double>(const std::vector<double>& distances)>;

/// The distance with the least excess, if that is small, there is more at 0 and far more on both sides. A
/// bright object on a dim ground has no such distance, as its excess only falls.
std::optional<double> plane_without_caustics(const ExcessAt& excess_at);

}  // namespace wavefold::holography
