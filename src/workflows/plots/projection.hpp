#pragma once

#include <vector>

#include "engine/volume.hpp"

namespace wavefold::workflows {

struct Picture {
  int height = 0;
  int width = 0;
  std::vector<float> values;
};

/// A volume's largest values along z and along y, at no more than screen size. It is built from parts.
class Projection {
 public:
  explicit Projection(const Shape& shape);
  explicit Projection(const ArrayView& volume);

  /// In place of the largest values, those of the planes through the voxel n / 2.
  static Projection sections(const ArrayView& volume);

  /// Takes in a host array that starts at `origin`.
  void add(const ArrayView& part, const Shape& origin = {});

  [[nodiscard]] engine::Extent extent() const { return extent_; }
  [[nodiscard]] const Picture& top() const { return top_; }
  [[nodiscard]] const Picture& side() const { return side_; }

 private:
  engine::Extent extent_;
  engine::Extent bin_;  ///< Voxels to a pixel.
  Picture top_;
  Picture side_;
};

}  // namespace wavefold::workflows
