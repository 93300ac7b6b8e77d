#pragma once

// The PSF of each channel of a deconvolution, from files or from a model.

#include "workflows/deconvolution/model_psfs.hpp"
#include "workflows/deconvolution/skew.hpp"

namespace wavefold::workflows {

class ChannelPsfs {
 public:
  /// All are checked before any work starts. Where the direction of depth is open, they are for "first".
  ChannelPsfs(Job& job, const DeconvolveOptions& options, const io::ImageInfo& image, const Input& input,
              const Skew* skew);

  /// It has a leading axis if there are `planes`.
  [[nodiscard]] const Array& operator[](std::int64_t channel) const { return psfs_[channel]; }
  [[nodiscard]] const std::vector<double>& planes() const { return planes_; }
  [[nodiscard]] const std::vector<double>& voxel_size() const { return voxel_size_; }
  [[nodiscard]] const std::optional<ModelPsfs>& model() const { return model_; }
  [[nodiscard]] psf::Changes changes() const { return changes_; }
  /// The middle one of a channel's.
  [[nodiscard]] ArrayView typical(std::int64_t channel) const;

  /// Whether the model depends on which end of the stack is at the coverslip, and the options do not say.
  [[nodiscard]] bool has_open_direction() const { return is_directed_ && !options_.model.optics.coverslip; }
  [[nodiscard]] std::optional<psf::Coverslip> coverslip() const { return coverslip_; }
  /// Makes the model's PSFs anew.
  void turn_to(psf::Coverslip coverslip);

 private:
  void read_files();
  /// `each` has one kernel for each plane, and those for each channel or for all.
  void take(std::vector<NamedKernel> each);

  Job& job_;
  const DeconvolveOptions& options_;
  const io::ImageInfo& image_;
  const Skew* skew_;  ///< If the PSFs are to be skewed.
  std::vector<double> voxel_size_;
  std::vector<double> planes_;
  std::optional<ModelPsfs> model_;
  bool is_directed_ = false;
  std::optional<psf::Coverslip> coverslip_;
  psf::Changes changes_;
  std::vector<Array> psfs_;
};

}  // namespace wavefold::workflows
