#pragma once

// Improving many poses at once. Each climbs over ever smaller turns, and over its 27 nearest voxels.

#include "compare/match_kernels.hpp"

namespace wavefold::compare {

struct Candidate : Pick {
  float sign = 1;  ///< Of its contrast.
  /// Its amplitude over the scatter that its own residual would give to any rotation. A particle leaves only
  /// noise, while gold and membranes leave power in the template's band.
  double local_z = INFINITY;
};

/// A volume on the refiner's device, in a unit near its deviation. Beyond it are zeros.
struct Brick {
  Scratch<float> voxels;
  Extent size;
  Extent origin{};  ///< In the tomogram, whose positions the candidates have.
};

/// Rotations that are spread evenly, within the plane for a template that is one.
std::vector<Matrix> spread_rotations(Extent size);

class Refiner {
 public:
  struct Freedom {
    double step;  ///< Turns halve from a half of this to an eighth. With 0 the rotation stays.
    bool shifts;
  };

  /// The volumes of the template's size that it keeps on its device, for each pose of a batch.
  static constexpr int kStacks = MatchKernels::kStacks + 5;

  Refiner(const Pattern& pattern, int batch, Device device, int threads);

  [[nodiscard]] const VolumeProcessor& processor() const { return kernels_.processor(); }
  [[nodiscard]] MatchKernels& kernels() { return kernels_; }

  /// From now on, `refine` also finds each `local_z`.
  void check_for_clutter();
  /// The candidates start on whole voxels, and get their scores and amplitudes.
  void refine(const Brick& brick, std::span<Candidate> candidates, Freedom freedom);

 private:
  /// What the data has under a mask.
  struct Surroundings {
    Shifts means;
    Shifts squares;
  };
  /// A candidate in one rotation.
  struct Attempt {
    int owner;
    Matrix rotation;
    Surroundings around{};
    Shifts scores{};  ///< Minus infinity where it may not go.
    int best = Shifts::kNone;
    double template_deviation = 1;

    [[nodiscard]] float score() const { return scores.at[best]; }
    /// The factor of the normalised template that fits the data best.
    [[nodiscard]] float fit() const;
  };

  void refine_batch(const Brick& brick, std::span<Candidate> candidates, Freedom freedom);
  /// Readies the kernels of some attempts, and gives their boxes.
  OwnBoxes prepare(std::span<const Attempt> attempts);
  void score(std::span<Attempt> attempts, bool knows_surroundings);
  void climb(std::vector<Attempt>& poses, double step);
  void grade(std::span<const Attempt> poses);

  const Pattern& pattern_;
  int batch_;
  MatchKernels kernels_;
  Scratch<float> template_power_;  ///< The mean over rotations, per unit of the mask's energy and per voxel.
  // Of the batch at hand:
  std::span<Candidate> candidates_;
  std::vector<std::array<bool, Shifts::kCount>> may_go_;
  Scratch<float> boxes_;
  Scratch<int> owners_;
};

}  // namespace wavefold::compare
