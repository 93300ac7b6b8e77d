#pragma once

// The kernels of template matching. With m the mask over its sum, and t the template after its rotation and
// the filter, less its mean and over its deviation under m, the tomogram is correlated with m t, and with m.

#include "compare/volume_processor.hpp"

namespace wavefold::compare {

/// The factor that gives the template this contrast.
constexpr float sign_of(Contrast contrast) { return contrast == Contrast::inverted ? -1.0F : 1.0F; }

/// What every worker needs of a search, on the host.
struct Pattern {
  Array particle;  ///< With an RMS near 1.
  Array mask;
  bool rotates_mask;
  std::span<const Matrix> rotations{};
  std::vector<Contrast> contrasts{};  ///< That are searched: one, or the same and the inverted.
  Array weights{};                    ///< Of the template's spectrum, if it is filtered.
  Array whitening{};                  ///< The kernel that whitens the tomogram, if one does.
  Scaling tomogram{};
  int batch = 1;  ///< Rotations at a time.
  Precision precision = Precision::automatic;

  [[nodiscard]] Extent size() const { return extent_of(particle.shape()); }
  /// A batch of kernels, one above the other.
  [[nodiscard]] Extent stack() const { return {batch * size().z, size().y, size().x}; }
};

class MatchKernels {
 public:
  /// The stacks that it keeps on its device, cuFFT's work area included.
  static constexpr int kStacks = 7;

  MatchKernels(const Pattern& pattern, int batch, Device device, int threads);

  [[nodiscard]] const VolumeProcessor& processor() const { return processor_; }
  /// Rotates and filters the template for up to a batch of rotations.
  void prepare(std::span<const Matrix> rotations);
  /// Stacks on the device. Each lasts until it is asked for again.
  [[nodiscard]] ArrayView templates(float sign = 1) { return reversed(template_kernels_.get(), true, sign); }
  [[nodiscard]] ArrayView masks() { return reversed(mask_kernels_.get(), false, 1); }
  /// Of a prepared template under its mask, before it is normalised.
  [[nodiscard]] double deviation(std::size_t item) const;

 private:
  ArrayView reversed(float* kernels, bool with_template, float sign);

  const Pattern& pattern_;
  VolumeProcessor processor_;
  Extent size_ = pattern_.size();
  Batch batch_;
  Scratch<float> particle_ = processor_.bordered(processor_.floats(pattern_.particle).get(), size_);
  Scratch<float> mask_ = processor_.floats(pattern_.mask);
  Scratch<float> weights_;
  Scratch<float> rotated_ = processor_.volumes(batch_);
  Scratch<float> masks_ = mask_;
  Scratch<Bin> spectra_;
  Scratch<float> template_kernels_ = processor_.volumes(batch_);
  Scratch<float> mask_kernels_ = processor_.volumes(batch_);
  std::vector<Totals<3>> sums_;  ///< Of m, m t and m t^2, before m and t are normalised.
};

}  // namespace wavefold::compare
