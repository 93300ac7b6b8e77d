#pragma once

// Each format's way in and out. A format whose library is missing is built from tiff/absent.cpp or
// tiff/ome_absent.cpp, and says so when it is asked for.

#include "io/file.hpp"
#include "wavefold/io.hpp"

namespace wavefold::io {

std::unique_ptr<Reader> open_npy(const Path& path, const OpenOptions& options);
std::unique_ptr<Reader> open_tiff(const Path& path, const OpenOptions& options);
/// The TIFF files of a folder as one stack, in the order of the numbers in their names.
std::unique_ptr<Reader> open_tiff_folder(const Path& folder, const OpenOptions& options);

/// Null if GDAL does not know the format.
std::unique_ptr<Reader> open_geo(const Path& path, const OpenOptions& options);

/// `type` is a Python literal. Gives the header's length.
std::int64_t write_npy_header(const File& file, const std::string& type, const Shape& shape);

/// What remains to do once everything but the voxels is written: they go to `offset`, in C order.
struct Opening {
  ImageInfo stored;
  std::int64_t offset;
};

Opening start_npy(const File& file, const ImageInfo& info);
Opening start_imagej_tiff(const File& file, const ImageInfo& info);
Opening start_ome_tiff(const File& file, const ImageInfo& info);

}  // namespace wavefold::io
