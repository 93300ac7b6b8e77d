#pragma once

// What every job of the field does on its device: bringing arrays there, measuring and transforming them.

#include <string_view>

#include "compare/kernels/picking.hpp"
#include "core/text.hpp"
#include "engine/queue.hpp"
#include "wavefold/compare.hpp"

namespace wavefold::compare {

using engine::extent_of;
using engine::Resident;
using engine::Scratch;

/// Throws unless the shape has one to three axes with voxels on them.
void require_image(const Shape& shape, std::string_view name);
void require_same_shape(const Shape& a, std::string_view name_a, const Shape& b, std::string_view name_b);
void require_pixel_size(double pixel_size);
/// Throws unless there are particles, and one of these things for each.
void require_one_each(const Particles& particles, std::int64_t count, std::string_view noun);

/// For counts that may be beyond an int.
void report_progress(const ProgressCallback& progress, std::int64_t done, std::int64_t total);
/// Slabs of about 2 MB, in which a stream is read.
BlockGrid slabs_of(const Shape& shape);

/// The shortest axis that is longer than 1.
int shortest_side(Extent size);

/// A volume's values are level + unit x those that are computed with.
struct Scaling {
  double level = 0;
  double unit = 1;

  /// To a mean of 0 and a variance of 1, or to all zeros if it is flat.
  static Scaling standard(const Moments& own);
  /// To an RMS of 1.
  static Scaling unit_power(const Moments& own);
};

/// It must outlive every `Scratch` and `Resident` that it gives.
class VolumeProcessor {
 public:
  /// On the execution's device, or for "auto" near `input`.
  VolumeProcessor(const Execution& execution, Device input);
  /// On the device that holds an array.
  static VolumeProcessor beside(const ArrayView& array, int threads) {
    return {{.device = array.device, .threads = threads}, array.device};
  }

  [[nodiscard]] engine::Queue& queue() const { return *queue_; }
  [[nodiscard]] Device device() const { return queue_->device(); }
  [[nodiscard]] int threads() const { return threads_; }
  /// How many volumes of this size to work on at a time.
  [[nodiscard]] int batch_for(Extent size) const { return batch_on(device(), threads_, size); }
  /// The same or more, if the device has ample memory for four volumes of each item, and no limit.
  [[nodiscard]] int ample_batch_for(Extent size) const;
  static int batch_on(Device device, int threads, Extent size);

  [[nodiscard]] Resident bring(const ArrayView& array) const { return queue_->bring(array); }
  [[nodiscard]] Resident of(const float* volume, Extent size) const;

  [[nodiscard]] Moments moments(const Resident& a, const Resident& b, const Resident* mask = nullptr) const;
  /// Of one volume with each of `items` others that follow `b` in memory.
  [[nodiscard]] std::vector<Moments> moments(const Resident& a, const Resident& b, const Resident* mask,
                                             int items) const;
  /// Throws if a voxel is not finite.
  [[nodiscard]] Moments finite_moments(const Resident& image, std::string_view name) const;
  /// Throws unless the mask lies in [0, 1] and passes `least`. Gives the share of its voxels above 0.5.
  [[nodiscard]] double check_mask(const Resident& mask, double least = 0) const;
  /// Checks it, and gives that share to `above_half`.
  [[nodiscard]] Scratch<float> soft_mask(const ArrayView& mask, double* above_half = nullptr) const;
  /// The mean of a volume where a mask is not.
  [[nodiscard]] double background(const float* volume, const float* mask, Extent size) const;

  [[nodiscard]] Scratch<float> volumes(Batch batch) const { return queue_->allocate<float>(batch.voxels()); }
  [[nodiscard]] Scratch<Bin> spectra(Batch batch) const {
    return queue_->allocate<Bin>(batch.half().voxels());
  }
  [[nodiscard]] Scratch<float> zeros(Batch batch) const;
  [[nodiscard]] Scratch<float> floats(const Resident& image, Scaling scaling = {}) const;
  [[nodiscard]] Scratch<float> floats(const ArrayView& image) const { return floats(bring(image)); }
  [[nodiscard]] Scratch<Bin> spectrum(const Resident& image, Scaling scaling = {}) const;
  /// A copy of a box at `corner`, with zeros from outside.
  [[nodiscard]] Scratch<float> cut(const float* volume, Extent size, Extent corner, Extent box) const;
  /// For `Bordered`.
  [[nodiscard]] Scratch<float> bordered(const float* volume, Extent size) const;

  /// A new array on `where`.
  [[nodiscard]] Array result(const float* volume, const Shape& shape, Device where) const;

 private:
  int threads_;
  std::shared_ptr<engine::Queue> queue_;
  std::int64_t ample_bytes_;
};

/// Where each voxel of a volume of this size in this pose comes from.
Pullback pullback_of(const Pose& pose, Extent size);

}  // namespace wavefold::compare
