#pragma once

// The files that hold a field of offsets.

#include "io/band_file.hpp"
#include "workflows/job.hpp"
#include "workflows/offsets/result.hpp"

namespace wavefold::workflows {

class OffsetFiles {
 public:
  /// Starts the files for `result`, which must outlive this and may still be a layout: one GeoTIFF, NetCDF or
  /// .npy file, or ISCE's set with `name` as its base. With `merges_gross` that set's offsets include the
  /// gross offset. An empty name starts none.
  OffsetFiles(Job& job, const Path& name, const OffsetResult& result, bool merges_gross = false);

  /// Also samples ISCE's geometry files of the folder `full` at the windows' centres, into `sampled`.
  void add_geometry(Job& job, const Path& full, const Path& sampled, const Shape& reference);

  void write();
  [[nodiscard]] const std::vector<std::string>& paths() const { return paths_; }

 private:
  /// Gives the bands and their type.
  using Content = std::function<io::BandImage()>;

  void add(Job& job, const Path& path, Content content);

  const OffsetResult& result_;
  std::vector<io::BandFile> files_;
  std::vector<Content> contents_;
  std::vector<std::string> paths_;
};

/// Gives the report what the files would hold: "result" has the offsets as [row, column, 2], and each band
/// has an array of its own.
void keep_bands(Job& job, const OffsetResult& result);

}  // namespace wavefold::workflows
