#pragma once

#include <optional>

#include "blocks/resources.hpp"
#include "deconvolution/blur.hpp"
#include "deconvolution/edge_gain.hpp"
#include "deconvolution/inspection/inspection.hpp"
#include "deconvolution/iteration_volumes.hpp"
#include "deconvolution/settings.hpp"

namespace wavefold::deconvolution {

/// An image with what is known of its voxels.
struct Measurement {
  ArrayView image;
  std::optional<Levels> levels{};  ///< Without them the image is checked, and every voxel is taken as it is.
  Array marks{};                   ///< A `VoxelMark` for each voxel, unless all are measured.
  bool has_gaps = false;           ///< Whether the marks call for a gain, which the plan must then take.
  /// For a PSF that varies: which plane of the whole volume each of the image's is. By default its own.
  std::vector<double> depths{};
};

/// The single-view iteration on one back end. A new one knows what it needs; `allocate` makes it ready.
class RichardsonLucy {
 public:
  /// Gaps in the data need a gain for each voxel. Without one, a voxel that is left out only slows its
  /// neighbours' convergence, which is no loss for lone outliers.
  RichardsonLucy(Extent image, const Problem& problem, bool has_gaps = false);

  [[nodiscard]] Extent grid() const { return grid_; }
  [[nodiscard]] bool takes_gaps() const { return takes_gaps_; }
  [[nodiscard]] engine::Needs needs(const std::string& job) const;

  /// Moves the fewest voxels that free `bytes` on a GPU, or all that can be moved, to the host's memory. It
  /// gives their bytes, and `needs` then leaves them out.
  double spill(double bytes) { return volumes_.spill(bytes); }

  void allocate(const blocks::WorkerConfig& config, const Problem& problem, const std::string& job);
  /// With a back end of the caller's, and its transfer function for each of the problem's `kernels`.
  void allocate(std::unique_ptr<engine::Backend> backend, std::vector<engine::TransferFunction> transfers,
                const Kernel& psf);

  /// Copies the image of the next `load`, which may still be under inspection.
  void take(const ArrayView& image);
  /// Takes the data and sets the first estimate. Unless it is told the count that `iterate` will run, it
  /// keeps float32.
  void load(const Measurement& data, std::optional<int> iterations = {});
  /// Runs `most` iterations, or fewer with a tolerance, and leaves the result for `read`.
  DeconvolveReport iterate(int most, const ProgressCallback& progress);
  void read(const engine::Destination& out, Extent origin = {}) {
    backend_->read(volumes_.estimate, out, origin);
  }

  /// In place of `iterate`: one more iteration. It gives the sums of a `HeldOutRatio` for the model that it
  /// started from, in the square of the `unit`.
  engine::Sums iterate_held_out(const engine::Volume& weights);
  /// The sum of a `Spread`, for the latest estimate.
  double spread(const engine::Volume& weights);
  /// In place of `iterate`, for a plan that takes gaps: H x + background after so many iterations, in the
  /// `unit`.
  void fit_model(int iterations, const OutputView& out);
  /// A power of two near the data's mean.
  [[nodiscard]] double unit() const { return unit_; }

  [[nodiscard]] engine::Backend& backend() const { return *backend_; }
  [[nodiscard]] const DeconvolveOptions& options() const { return options_; }

 private:
  [[nodiscard]] bool is_matched() const { return options_.back_projector == BackProjector::matched; }
  [[nodiscard]] std::vector<double> depths_on_grid(const std::vector<double>& given) const;
  void write_edge_table(float least_cover);
  void mirror_into(const engine::Volume& target, const engine::Volume& source);
  /// Leaves H M or, to `correlate`, the cover in the gain's volume.
  void blur_measured(engine::Direction direction);
  [[nodiscard]] bool suits_float16(int iterations) const;
  /// Float16 needs the transfer function only in the spectrum's spare half. So a volume from the host takes
  /// its room, until the next image comes.
  void lend_transfer_room();
  void restore_transfer();
  [[nodiscard]] Blur::Limits float16_limits() const;
  void set_first_estimate();
  /// If float16 has failed, it gives a count of 0, and has not reported the last iteration.
  DeconvolveReport run_iterations(int most, const ProgressCallback& progress);
  /// In the `unit`, with the lift.
  [[nodiscard]] float background() const;
  /// For the next `compare`.
  [[nodiscard]] Ratio ratio() const;
  /// Blurs the estimate, and transforms what a step with that ratio gives.
  void compare(const IterationStep& step, Summing summing);
  /// Makes the next estimate and, unless that is the last, transforms the next start.
  void improve(bool is_last);
  [[nodiscard]] TotalVariation total_variation() const;

  DeconvolveOptions options_;
  std::size_t psfs_;
  Extent image_;
  Extent grid_;
  Extent measured_;  ///< Where the data counts: the image, or with mirror edges the whole grid.
  PerAxis<AxisMap> mirror_;
  bool takes_gaps_;
  std::optional<EdgeGain> edge_gain_;
  Kernel psf_{Extent{}};  ///< For that gain, and to restore the transfer function.
  double most_cover_;
  std::unique_ptr<engine::Backend> backend_;
  std::unique_ptr<Blur> blur_;
  IterationVolumes volumes_;
  int threads_ = 1;
  float table_cover_ = 0;  ///< The least cover of the edges' table, once that is written.

  // Of the data that is loaded:
  Levels levels_;
  double unit_ = 1;
  float tiny_ = 0;  ///< What counts as nothing.
  bool has_taken_ = false;
  bool has_marks_ = false;
  bool has_gaps_ = false;
  bool uses_gain_ = false;
  bool uses_float16_ = false;
  int iterations_ = 0;
  Extrapolate start_{};
  VolumeRef oldest_;  ///< For Biggs-Andrews: the estimate before those of `start_`.
  float last_momentum_ = 0;
  std::optional<float> flat_;  ///< An estimate that is flat is its own blur, and need not be transformed.
};

}  // namespace wavefold::deconvolution
