#pragma once

#include <functional>

#include "cli/job.hpp"

namespace wavefold::cli {

/// Turns a volume into its result.
using VolumeWork =
    std::function<void(const ArrayView& volume, const OutputView& out, const ProgressCallback&)>;

/// Puts every channel and time point of an image through a plan and into the output. The next volume is read
/// and the last one written meanwhile.
class Series {
 public:
  /// Declares the image and the output.
  Series(Job& job, Arguments& arguments);
  /// --dtype and --scale.
  void declare_storage(Arguments& arguments);

  /// Opens the image, and says what it is.
  const io::ImageInfo& open();
  /// Calls `plan(channel)` for one channel after another, and frees each plan before it makes the next.
  /// Returns the start of the report.
  Json run(const std::string& activity, const std::function<VolumeWork(std::int64_t channel)>& plan);

  [[nodiscard]] const Path& path() const { return path_; }

 private:
  /// The result in the output's type.
  Array stored(const Array& result);

  Job& job_;
  Path path_;
  DType dtype_ = DType::float32;
  std::optional<double> scale_;
  std::unique_ptr<io::Reader> reader_;
  io::ImageInfo info_;
  std::int64_t clipped_ = 0;
};

/// "Wrote out.tif (40x201x101) in 0.4 s on cpu (avx2)".
std::string summary_of(const Job& job, const Shape& shape, const PlanInfo& plan);

}  // namespace wavefold::cli
