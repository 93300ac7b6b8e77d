#pragma once

// The peaks of many correlations among a few lags. That takes far less than their whole inverse transforms.

#include <span>

#include "compare/kernels/lags.hpp"
#include "compare/volume_processor.hpp"

namespace wavefold::compare {

class NearLags {
 public:
  /// Whether the lags up to `reach` are few enough.
  static bool suits(Extent size, Extent reach);

  /// For the lags up to `reach`, and up to `capacity` references at a time.
  NearLags(const VolumeProcessor& processor, Extent size, Extent reach, int capacity);

  /// The most targets in one call of `peaks`.
  [[nodiscard]] int together() const { return together_; }
  /// A spectrum A as a target whose lags lie about `center`. The weights are those of the references.
  [[nodiscard]] Scratch<float> target(const Bin* spectrum, const float* weights, Extent center) const;
  /// The spectra B.
  void set_references(const Bin* spectra, int count);
  /// The power of each B under the weights, without its zero frequency.
  [[nodiscard]] std::vector<double> powers(const Scratch<float>& weights);
  /// The peak of A conj B among the middle `lags`, by reference and then by target.
  [[nodiscard]] std::vector<PeakOfLags::State> peaks(const std::vector<const float*>& targets, Extent lags);

 private:
  [[nodiscard]] LagAxis make_axis(int length, int reach);
  [[nodiscard]] Batch bundles(int count) const { return {count, {pitch_ / kLagRun, size_.z, kLagRun}}; }

  const VolumeProcessor& processor_;
  Extent size_;
  Extent reach_;
  Extent box_ = per_axis([](int reach) { return 2 * reach + 1; }, reach_);
  int columns_ = size_.x / 2 + 1;
  int pitch_ = round_up(size_.y * columns_, kLagRun);
  std::vector<Scratch<LagFactors>> factors_;
  engine::PerAxis<LagAxis> axes_;
  int together_;
  int count_ = 0;
  Scratch<float> references_;
  engine::Buffer along_z_{processor_.queue()};
  engine::Buffer along_y_{processor_.queue()};
  engine::Buffer boxes_{processor_.queue()};
  Scratch<float> weights_;  ///< What the next was made from.
  Scratch<float> squares_ = processor_.volumes(bundles(1));
};

}  // namespace wavefold::compare
