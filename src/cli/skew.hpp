#pragma once

#include "cli/series.hpp"
#include "wavefold/deskew.hpp"

namespace wavefold::cli {

/// The options that say how a light-sheet stack is skewed.
class Skew {
 public:
  void declare(Arguments& arguments);
  [[nodiscard]] bool is_asked_for() const {
    return step_ || shear_ || angle_ || options_.rotate || reverses_;
  }

  /// Works out the shear, with what the options leave open taken from the image.
  void settle(const io::ImageInfo& image);
  [[nodiscard]] bool is_settled() const { return is_settled_; }
  [[nodiscard]] DeskewOptions& options() { return options_; }

  /// The image with the distance between its planes, and not the stage's step, as its spacing.
  [[nodiscard]] io::ImageInfo upright(io::ImageInfo image) const;
  /// The image after deskewing.
  [[nodiscard]] io::ImageInfo deskewed(const io::ImageInfo& image) const;
  /// Deskews parts with whole rows, or with a rotation, with whole planes of x and z.
  [[nodiscard]] Reshape reshape(const io::ImageInfo& image, const Execution& job) const;
  [[nodiscard]] Json settings() const;

 private:
  std::optional<double> step_;
  std::optional<double> shear_;
  std::optional<double> angle_;
  bool reverses_ = false;
  DeskewOptions options_;
  bool is_settled_ = false;
};

}  // namespace wavefold::cli
