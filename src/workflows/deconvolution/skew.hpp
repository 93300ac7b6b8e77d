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
  /// Deskews parts with whole rows, or with a rotation, with whole planes of x and z.
  [[nodiscard]] Reshape reshape(const io::ImageInfo& image, const Execution& job) const;
  [[nodiscard]] Json settings() const;

 private:
  wavefold::DeskewOptions options_;
};

}  // namespace wavefold::workflows
