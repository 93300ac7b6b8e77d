#pragma once

// How pages make up an image, by the conventions of ImageJ, OME and tifffile.

#include <optional>

#include "io/tiff/pages.hpp"
#include "wavefold/io.hpp"

namespace wavefold::io::tiff {

struct Plane {
  std::size_t file = 0;  ///< Indexes `Stack::files`.
  Page page;
};

struct Stack {
  /// Its `shape` and `axes` leave out Y, X and the samples of a pixel. The axes may be unnamed.
  ImageInfo info;
  std::vector<Path> files{};
  std::vector<Plane> planes{};  ///< In C order.

  char sample_axis = 'C';  ///< What the samples of a pixel are; 0 if that is not said.

  /// Appends an axis, unless its length is 1.
  void add_axis(char axis, std::int64_t length) {
    if (length == 1) return;
    info.axes += axis;
    info.shape.push_back(length);
  }
};

/// The axes and sizes in a description that starts with "ImageJ=".
Stack imagej_axes(const Contents& contents, const OpenOptions& options);
/// The description for an image whose planes are in the order T, Z, C.
std::string imagej_description(const ImageInfo& info);

/// The image that OME-XML describes, with planes from other files too.
Stack ome_stack(const Contents& contents, const OpenOptions& options);
/// The XML for an image whose planes are in `order`, the letters T, C and Z with the slowest first.
std::string ome_description(const Path& path, const ImageInfo& info, std::string_view order);

}  // namespace wavefold::io::tiff
