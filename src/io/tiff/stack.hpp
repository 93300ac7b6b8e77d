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

  char sample_axis = 'C';        ///< What the samples of a pixel are; 0 if that is not said.
  bool has_color_table = false;  ///< To ImageJ, "0 is white" is only a way to show the samples.

  /// Appends an axis, unless its length is 1.
  void add_axis(char axis, std::int64_t length) {
    if (length == 1) return;
    info.axes += axis;
    info.shape.push_back(length);
  }
};

/// The image that a file's pages make up, by whichever convention it follows.
Stack stack_of(const Contents& contents, const OpenOptions& options);
std::unique_ptr<Reader> open_stack(Stack stack, const Path& path, const OpenOptions& options);

/// The axes of a file from tifffile, or of a plain one with so many pages.
Stack tifffile_axes(const Contents& contents, std::int64_t pages);
/// A file from tifffile whose pages are not planes of Y and X; null for any other.
std::unique_ptr<Reader> open_tifffile_array(const Contents& contents, const OpenOptions& options);

/// ImageJ stores int16 as uint16 with a calibration of -32768. This undoes that, if the file has it.
std::unique_ptr<Reader> with_imagej_sign(std::unique_ptr<Reader> reader, const Contents& contents);
/// The axes and sizes in a description that starts with "ImageJ=".
Stack imagej_axes(const Contents& contents, const OpenOptions& options);
/// The description for an image whose planes are in the order T, Z, C.
std::string imagej_description(const ImageInfo& info);

/// The image that OME-XML describes, with planes from other files too.
Stack ome_stack(const Contents& contents, const OpenOptions& options);
/// The XML for an image whose planes are in `order`, the letters T, C and Z with the slowest first.
std::string ome_description(const Path& path, const ImageInfo& info, std::string_view order);

}  // namespace wavefold::io::tiff
