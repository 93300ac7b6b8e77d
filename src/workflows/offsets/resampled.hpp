#pragma once

#include "offsets/resampling.hpp"
#include "workflows/offsets/images.hpp"

namespace wavefold::workflows {

/// The file that gets the secondary on the reference's grid.
class ResampledFile {
 public:
  /// Throws before the matching if it could not be written.
  ResampledFile(Job& job, const Path& path, const ImagePair& images, const offsets::Field& layout);

  /// Without a valid window it is all NaN.
  void write(const offsets::Field& field);

 private:
  Job& job_;
  io::Writer writer_;
  std::shared_ptr<const offsets::MotionField> motion_;
  Source moved_;
};

}  // namespace wavefold::workflows
