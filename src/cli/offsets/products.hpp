#pragma once

// The files that hold a field of offsets.

#include <deque>

#include "cli/job.hpp"
#include "cli/offsets/result.hpp"
#include "io/band_file.hpp"

namespace wavefold::cli {

class OffsetFiles {
 public:
  /// Starts the files for `result`, which must outlive this and may still be empty: one GeoTIFF or .npy file,
  /// or ISCE's set with `name` as its base. With `merges_gross` that set's offsets include the gross offset.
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
  std::deque<io::BandFile> files_;
  std::vector<Content> contents_;
  std::vector<std::string> paths_;
};

}  // namespace wavefold::cli
