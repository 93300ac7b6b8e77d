#pragma once

// The voxels of a BigStitcher project's views.

#include <map>

#include "io/bigstitcher.hpp"
#include "wavefold/io.hpp"

namespace wavefold::io {

struct StoredView {
  std::shared_ptr<const Reader> reader;
  VolumeIndex volume;
};

/// Opens each file once, however many views it holds.
class ViewOpener {
 public:
  ViewOpener(const Project& project, OpenOptions options) : project_(project), options_(std::move(options)) {}

  /// Throws unless the file has the view's volume, with the shape that the project states.
  StoredView open(const Project::View& view);

 private:
  [[nodiscard]] std::shared_ptr<const Reader> open_file(const Project::View& view) const;

  const Project& project_;
  OpenOptions options_;
  std::map<std::tuple<Path, int, std::string>, std::shared_ptr<const Reader>> opened_;
};

/// A project as an image, without its registrations. Each tile, angle and illumination is a series.
std::unique_ptr<Reader> open_project(const Path& path, const OpenOptions& options);

}  // namespace wavefold::io
