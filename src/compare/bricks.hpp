#pragma once

// Parts of a tomogram as its search saw them, for the work on single poses.

#include "blocks/ends.hpp"
#include "compare/refiner.hpp"

namespace wavefold::compare {

/// A tomogram, and where it is searched.
struct Tomogram {
  blocks::Input voxels;
  std::optional<blocks::Input> mask;

  [[nodiscard]] const Shape& shape() const { return voxels.shape(); }
};

/// Convolves a part of a brick with kernels of the template's size, whose centre is their voxel (n - 1) / 2.
class BrickFilter {
 public:
  /// `part` counts from the tomogram's corner.
  BrickFilter(const VolumeProcessor& processor, const Brick& brick, const Box& part, Extent kernel);

  /// Takes a kernel on the device.
  [[nodiscard]] Scratch<float> operator()(const void* kernel) const;

 private:
  const VolumeProcessor& processor_;
  Extent part_;
  Extent kernel_;
  Batch grid_;
  Scratch<Bin> spectrum_;
};

/// What a template can meet at the voxels of a box and beside them: standardised, and whitened if the search
/// was.
Brick read_brick(const VolumeProcessor& processor, const Tomogram& tomogram, const Pattern& pattern,
                 const Box& box);

/// A box with so many more voxels on each side, as far as the tomogram reaches.
Box grown_within(Box box, Extent margin, const Shape& tomogram);

}  // namespace wavefold::compare
