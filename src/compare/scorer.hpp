#pragma once

// Scoring rotations of a reference against particles, each at its best shift.

#include "compare/volume_processor.hpp"

namespace wavefold::compare {

struct Trial {
  float score;
  std::array<float, 3> shift;  ///< (x, y, z).
};

class Scorer {
 public:
  /// A standardised particle on the device.
  struct Target {
    Scaling scaling;
    Scratch<float> weights;  ///< For the reference.
    Scratch<Bin> filtered;
    double power;             ///< Of that spectrum.
    Extent first_lag;         ///< Of the shifts that are tried.
    Scratch<float> voxels{};  ///< For ccc and dot.
    Scratch<Bin> spectrum{};  ///< For fsc_tomo, like the floor.
    double floor = 0;
  };

  Scorer(const VolumeProcessor& processor, const ArrayView& reference, const AlignOptions& options);

  /// The most rotations at a time.
  [[nodiscard]] int capacity() const { return capacity_; }
  /// `measured` is what the particle has measured, without the filter's band.
  [[nodiscard]] Target prepare(const ArrayView& particle, const std::string& name, const Array& measured,
                               const Vector& around);
  /// Transforms the reference in these rotations, for any number of calls of `score`.
  void rotate(std::vector<Matrix> rotations);
  [[nodiscard]] std::vector<Trial> score(const Target& target);

 private:
  void resample(const std::vector<Trial>& shifts);
  /// The peak's shift, and its height as the score.
  [[nodiscard]] Trial locate(const PeakOfLags::State& peak, Extent first_lag) const;
  [[nodiscard]] std::vector<double> scores_at(const std::vector<Trial>& shifts, const Target& target);
  [[nodiscard]] Batch batch() const { return {static_cast<int>(rotations_.size()), size_}; }

  const VolumeProcessor& processor_;
  const AlignOptions& options_;
  Extent size_;
  Extent lags_;  ///< How many are tried.
  int capacity_ = processor_.batch_for(size_);
  double unit_ = 1;           ///< Of the reference's values.
  Scratch<float> reference_;  ///< With a border.
  Array band_;
  Array measured_;             ///< What the next two were made from.
  Scratch<float> weights_;     ///< For the reference.
  Scratch<float> magnitudes_;  ///< For the particles, which have those signs already.
  std::vector<Matrix> rotations_;
  Scratch<Bin> rotated_ = processor_.spectra({capacity_, size_});
  Scratch<Bin> products_ = processor_.spectra({capacity_, size_});
  Scratch<float> volumes_ = processor_.volumes({capacity_, size_});
};

}  // namespace wavefold::compare
