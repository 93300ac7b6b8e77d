#pragma once

#include <atomic>

#include "wavefold/workflows/deconvolution.hpp"
#include "workflows/job.hpp"

namespace wavefold::workflows {

/// A job's resulting image, in the type that its options ask for.
class OutputStack {
 public:
  /// Throws if the options contradict each other.
  OutputStack(Job& job, const Storage& storage);

  void start(io::ImageInfo info);
  /// Takes a contiguous float32 part. Any thread may call it.
  void write(io::VolumeIndex volume, const ArrayView& part, const Shape& origin = {});
  /// Finishes the file, and returns the start of the report.
  Json commit();

 private:
  Job& job_;
  DType dtype_;
  std::optional<double> scale_;
  io::WriteOptions zarr_;
  io::ImageInfo info_;
  std::unique_ptr<io::Writer> writer_;
  std::atomic<std::int64_t> clipped_ = 0;
  std::atomic<bool> has_levels_ = false;  ///< Some voxel is well above 0 after rounding.
};

/// "Wrote out.tif (ZYX 40x201x101, 0.3 x 0.13 x 0.13 um) in 0.4 s on cpu (avx2)".
std::string summary_of(const Job& job, const io::ImageInfo& image, const PlanInfo& plan);

}  // namespace wavefold::workflows
