#pragma once

#include <algorithm>
#include <optional>

#include "deconvolution/kernel.hpp"
#include "deconvolution/kernels/multiview_steps.hpp"
#include "deconvolution/multiview/calibration.hpp"
#include "deconvolution/window.hpp"
#include "wavefold/multiview.hpp"

namespace wavefold::deconvolution::multiview {

struct Problem {
  std::vector<ArrayView> views;
  std::vector<ArrayView> weights;  ///< Empty, or one for each view.
  std::vector<Kernel> psfs;
  std::vector<Kernel> projectors;
  MultiviewOptions options;
  std::vector<Calibration> calibrations{};

  [[nodiscard]] const Shape& shape() const { return views.front().shape; }
  [[nodiscard]] double volume_bytes() const { return 4.0 * static_cast<double>(element_count(shape())); }
  /// Names it in messages.
  [[nodiscard]] std::string job() const;
  /// Half the size of the largest PSF.
  [[nodiscard]] engine::Extent reach() const;
};

/// What the views hold in a box, or in several together.
struct Survey {
  std::vector<float> peaks{};      ///< By view.
  std::vector<double> weighted{};  ///< By view: the voxels with a weight.
  double covered = 0;              ///< Voxels where any view has a weight.
  float most_lacking = 0;          ///< Of the views at a covered voxel.
  double seen = 0;                 ///< Voxels where any view has data.
  double used = 0;                 ///< Voxels where a view has both.
  double sum_of_means = 0;         ///< Of the views with data, over those voxels.

  void add(const Survey& other);
  [[nodiscard]] float average() const { return static_cast<float>(sum_of_means / seen); }
  /// The estimate's least value: 1e-4, and less for data whose mean is under 1.
  [[nodiscard]] float floor() const { return 1e-4F * std::clamp(average(), 1e-24F, 1.0F); }
};

/// The work on one device, a box at a time. A `resident` plan has the whole volume as its only box, and keeps
/// every view and transfer function; another keeps one view's.
class Plan {
 public:
  static engine::Needs needs(const Problem& problem, const blocks::BlockSizes& sizes, bool resident);
  Plan(const Problem& problem, const blocks::WorkerConfig& config, const blocks::BlockSizes& sizes,
       bool resident);

  /// Checks the views in a box, and leaves its `share`.
  Survey survey(const Box& box);
  /// From the box's `share`, leaves the views' weighted mean as its `estimate`.
  void fuse(const Box& box, float osem);
  void raise(const Box& box, float floor);
  /// For a resident plan: whether the updates will keep their spectra in float16.
  bool choose_precision(const Survey& whole, float osem);
  /// Updates a block's core from one view. `estimate` holds the placement's source, and `share` its core.
  void update(std::size_t view, const Placement& placement, float osem, const Survey& whole);

  [[nodiscard]] Placement place(const Block& block) const {
    return {block, problem_.shape(), sizes_.grid, Boundary::mirror};
  }
  [[nodiscard]] engine::Backend& backend() const { return *backend_; }

  engine::Volume estimate;
  engine::Volume share;

 private:
  struct Slot {
    engine::Volume data;
    engine::Volume weights;
    engine::TransferFunction blur;
    engine::TransferFunction back;
    std::optional<std::size_t> transformed;  ///< The view whose transfer functions these are.
    bool loaded = false;
  };

  /// Brings a view's data and weights in a box. Unless they are checked already, it throws if one is not
  /// finite.
  Slot& fetch(std::size_t view, const Box& box, bool is_checked = true);
  void fill(const engine::Volume& volume, engine::Extent region);
  /// The views' mean into `estimate`; weighted if there is an `osem`.
  engine::Sums blend(const Box& box, std::optional<float> osem);

  const Problem& problem_;
  blocks::BlockSizes sizes_;
  bool resident_;
  std::unique_ptr<engine::Backend> backend_;
  engine::Volume spare_;
  engine::Volume gaps_;  ///< If any view has fill.
  std::vector<Slot> slots_;
  bool uses_float16_ = false;
};

}  // namespace wavefold::deconvolution::multiview
