#pragma once

// Scoring rotations of a reference against particles, each at its best shift.

#include "compare/near_lags.hpp"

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
    double power;              ///< Of that spectrum.
    Extent first_lag;          ///< Of the shifts that are tried.
    Scratch<float> bundles{};  ///< For `NearLags`.
    Scratch<float> voxels{};   ///< For ccc and dot.
    Scratch<Bin> spectrum{};   ///< For fsc_tomo, like the floor.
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
  /// By target, then by rotation. It calls `go_on` as soon as that may rotate anew, so that a GPU works while
  /// the host grades.
  [[nodiscard]] std::vector<std::vector<Trial>> score(std::span<const Target> targets,
                                                      const std::function<void()>& go_on);

 private:
  /// For each rotation, the sum that a peak is divided by: of |A B|^2 for ccc_tomo, and else of |B|^2.
  using Powers = std::vector<double>;

  /// If there are `products`, they get A conj B.
  [[nodiscard]] Powers cross_powers(const Target& target, Bin* products = nullptr) const;
  [[nodiscard]] std::vector<Trial> score_all_lags(const Target& target);
  [[nodiscard]] std::vector<std::vector<Trial>> score_near_lags(NearLags& near,
                                                                std::span<const Target> targets,
                                                                const std::function<void()>& go_on);
  /// Whether a score follows from the peak's height and the powers alone.
  [[nodiscard]] bool scores_peak() const {
    return options_.score == Score::constrained || options_.score == Score::ccc_tomo;
  }
  /// Turns the heights of peaks into scores.
  [[nodiscard]] std::vector<Trial> graded(std::vector<Trial> trials, const Powers& powers,
                                          const Target& target);
  void resample(const std::vector<Trial>& shifts);
  /// The peak's shift, and its height as the score.
  [[nodiscard]] Trial locate(const PeakOfLags::State& peak, Extent first_lag) const;
  [[nodiscard]] std::vector<double> scores_at(const std::vector<Trial>& shifts, const Target& target);
  [[nodiscard]] Batch batch() const { return {static_cast<int>(rotations_.size()), size_}; }

  const VolumeProcessor& processor_;
  const AlignOptions& options_;
  Extent size_;
  Extent lags_;                                       ///< How many are tried.
  int capacity_ = processor_.ample_batch_for(size_);  ///< The device waits for the host after each batch.
  double unit_ = 1;                                   ///< Of the reference's values.
  Scratch<float> reference_;                          ///< With a border.
  float radius_ = 0;                                  ///< Of the sphere that holds it.
  Array band_;
  Array measured_;             ///< What the next two were made from.
  Scratch<float> weights_;     ///< For the reference.
  Scratch<float> magnitudes_;  ///< For the particles, which have those signs already.
  std::vector<Matrix> rotations_;
  Scratch<Bin> rotated_ = processor_.spectra({capacity_, size_});
  Scratch<Bin> products_;
  Scratch<float> volumes_ = processor_.volumes({capacity_, size_});
  std::optional<NearLags> near_;  ///< Unless the search is wide.
};

}  // namespace wavefold::compare
