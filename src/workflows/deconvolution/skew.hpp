#pragma once

#include "wavefold/deskew.hpp"
#include "workflows/deconvolution/series.hpp"

namespace wavefold::workflows {

/// How a light-sheet stack is skewed.
class Skew {
 public:
  /// Works out the shear, with what the options leave open taken from the image.
  Skew(const SkewOptions& options, const io::ImageInfo& image, double fill = 0);

  [[nodiscard]] const wavefold::DeskewOptions& options() const { return options_; }

  /// The image with the distance between its planes, and not the stage's step, as its spacing.
  [[nodiscard]] io::ImageInfo upright(io::ImageInfo image) const;
  /// The image after deskewing.
  [[nodiscard]] io::ImageInfo deskewed(const io::ImageInfo& image) const;
  /// The axis along which slabs are independent: z, or with a rotation the one that is not skewed.
  [[nodiscard]] std::size_t free_axis() const {
    if (!options_.rotate) return 0;
    return options_.axis == SkewAxis::x ? 1 : 2;
  }
  /// Deskews parts that are whole along the skew axis, and with a rotation along z too.
  [[nodiscard]] Reshape reshape(const io::ImageInfo& image, const Execution& job) const;
  [[nodiscard]] Json settings() const;

 private:
  [[nodiscard]] double pixel_of(const io::ImageInfo& image) const {
    return image.voxel_size[options_.axis == SkewAxis::x ? 2 : 1];
  }

  wavefold::DeskewOptions options_;
};

}  // namespace wavefold::workflows
