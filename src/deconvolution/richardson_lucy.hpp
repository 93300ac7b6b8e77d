#pragma once

#include <optional>

#include "blocks/resources.hpp"
#include "deconvolution/edge_gain.hpp"
#include "wavefold/deconvolve.hpp"

namespace wavefold::deconvolution {

/// The single-view iteration on one back end. A new one knows what it needs; `allocate` makes it ready.
class RichardsonLucy {
 public:
  RichardsonLucy(Extent image, Extent psf, DeconvolveOptions settled);

  [[nodiscard]] Extent grid() const { return grid_; }
  [[nodiscard]] engine::Needs needs(const std::string& job) const;
  /// The PSF, and the back projector if that is another.
  static std::vector<Kernel> kernels(const Kernel& psf, const DeconvolveOptions& settled);

  void allocate(const blocks::WorkerConfig& config, const std::vector<Kernel>& kernels,
                const std::string& job);
  /// With a back end of the caller's, and its transfer function for each of the `kernels`.
  void allocate(std::unique_ptr<engine::Backend> backend, std::vector<engine::TransferFunction> transfers,
                const Kernel& psf, int threads);

  /// Takes the data and sets the first estimate. Without the mean of its positive parts, it checks the image
  /// too.
  void load(const ArrayView& image, std::optional<double> known_mean = {});
  DeconvolveReport iterate(const ProgressCallback& progress);
  void read(const engine::Destination& out, Extent origin = {}) { backend_->read(estimate_, out, origin); }

  [[nodiscard]] const engine::Backend& backend() const { return *backend_; }
  [[nodiscard]] const DeconvolveOptions& options() const { return options_; }

 private:
  [[nodiscard]] bool is_matched() const { return options_.back_projector == BackProjector::matched; }
  [[nodiscard]] std::vector<std::pair<engine::Volume RichardsonLucy::*, Extent>> volumes() const;
  /// Blurs the estimate and transforms its ratio to the data. Gives the divergence if there is a tolerance.
  /// An estimate that is `flat` is its own blur, and need not have been transformed.
  std::optional<double> compare(Ratio ratio, std::optional<float> flat);
  /// Makes the estimate after `iteration` (from 0) and, unless that is the last, transforms the next start.
  Extrapolate improve(const Extrapolate& start, float tiny, int iteration, bool is_last);
  [[nodiscard]] TotalVariation total_variation(const Extrapolate& start, float tiny) const;

  DeconvolveOptions options_;
  Extent image_;
  Extent grid_;
  Extent measured_;  ///< Where the data counts: the image, or with mirror edges the whole grid.
  PerAxis<AxisMap> mirror_;
  std::optional<EdgeGain> edge_gain_;
  std::unique_ptr<engine::Backend> backend_;
  engine::TransferFunction blur_;
  engine::TransferFunction back_;
  double mean_ = 0;
  // Those that the options do not need stay absent.
  engine::Volume data_;
  engine::Volume estimate_;
  engine::Volume other_estimate_;
  engine::Volume gain_;
  engine::Volume damping_;
  engine::Volume change_;
};

}  // namespace wavefold::deconvolution
