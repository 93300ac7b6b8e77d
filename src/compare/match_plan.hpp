#pragma once

// Matching one block of a tomogram. The block's spectrum is the engine's transfer function, and each rotated
// template is what gets filtered, so the forward passes skip all but the template's few rows and planes.

#include "blocks/layout.hpp"
#include "compare/kernels/steps.hpp"
#include "compare/match_kernels.hpp"

namespace wavefold::compare {

class MatchPlan {
 public:
  static blocks::BlockGeometry geometry(const Shape& tomogram, const Pattern& pattern);
  static engine::Needs needs(const blocks::BlockSizes& sizes, const Pattern& pattern, bool is_masked);

  MatchPlan(const blocks::WorkerConfig& config, const blocks::BlockSizes& sizes, const Pattern& pattern,
            bool is_masked);

  /// Takes the part of the tomogram at `source`, and the mask of the core within it.
  void load(const ArrayView& voxels, const Box& source, const Box& core);
  void load_mask(const ArrayView& mask) { backend_->write(mask_, mask); }
  /// Tries every rotation, with a call of `tried` after each. Gives the sum of the squared scores.
  double search(const std::function<void()>& tried);
  /// Of the last search.
  [[nodiscard]] bool used_float16() const { return uses_float16_; }
  /// For a core that is masked out.
  void clear(const Box& core);

  /// For one of the pattern's contrasts.
  void read_score(std::size_t contrast, const engine::Destination& target) {
    backend_->read(maps_.at(contrast).best, target);
  }
  void read_index(std::size_t contrast, const engine::Destination& target) {
    backend_->read(maps_.at(contrast).index, target);
  }

 private:
  struct Maps {
    engine::Volume best;
    engine::Volume index;
  };

  /// The window's spectrum, placed so that a kernel's centre meets the voxel `first` at the grid's origin.
  engine::TransferFunction capture(Extent first);
  void correlate(const engine::TransferFunction& window, const engine::Volume& stack, int item,
                 engine::AnyStep step, Extent region);
  void weigh(int item);
  /// Weighs for all rotations, and chooses the precision.
  void weigh_once();
  /// Absent for a contrast that is not searched.
  [[nodiscard]] Record record(std::size_t contrast) const;
  [[nodiscard]] Step step_for(int rotation) const;

  const Pattern& pattern_;
  Extent grid_;
  std::unique_ptr<engine::Backend> backend_;
  MatchKernels kernels_;
  engine::Volume window_;
  engine::Volume weight_;
  std::vector<Maps> maps_;
  engine::Volume mask_;
  engine::Volume templates_ = backend_->make_volume(pattern_.stack());
  engine::Volume masks_ = backend_->make_volume(pattern_.stack());

  Extent source_{};
  Extent core_{};
  bool uses_float16_ = false;
  int period_ = 1;  ///< Of the sample for the squared scores.
  engine::TransferFunction values_;
  engine::TransferFunction squares_;
};

}  // namespace wavefold::compare
