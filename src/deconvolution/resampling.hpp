#pragma once

#include "deconvolution/kernels/sampling.hpp"
#include "engine/queue.hpp"
#include "wavefold/multiview.hpp"

namespace wavefold::deconvolution {

/// A real volume as the voxels of `box` see it, where `affine` maps its voxels to the box's grid.
MappedSource mapped_source(const engine::Resident& source, const Affine& affine, const Box& box);

/// Where a volume on `input` is resampled, which takes so many bytes: on its own GPU, or else on the
/// execution's if that has room to spare and no limit, which a plan may have filled. "auto" leaves a small
/// job on the host. A job may have several such `parts`.
Device resampling_device(const Execution& execution, Device input, double bytes, double parts = 1);
/// That of `register_view`.
Device registration_device(const Execution& execution, const ArrayView& raw, const Box& box);

/// Room on a queue for a result, which `deliver` then brings there.
class StagedResult {
 public:
  StagedResult(engine::Queue& queue, Array result)
      : queue_(queue),
        result_(std::move(result)),
        staged_(result_.device() == queue.device() ? nullptr : queue.allocate<float>(result_.size())) {}

  [[nodiscard]] float* voxels() const { return staged_ ? staged_.get() : result_.data(); }
  [[nodiscard]] Array deliver() const {
    staged_ ? queue_.read(staged_.get(), result_) : queue_.wait();
    return result_;
  }

 private:
  engine::Queue& queue_;
  Array result_;
  engine::Scratch<float> staged_;
};

/// The volume on `box` of that grid, with `fill` outside it. The work is done on the volume's device, and the
/// result is put on `home`.
Array resample(const ArrayView& source, const Affine& affine, const Box& box, float fill, int threads,
               Device home);

}  // namespace wavefold::deconvolution
