#pragma once

// Each format's way in and out. Without libtiff, "tiff/absent.cpp" says so when a TIFF is asked for.

#include "io/file.hpp"
#include "wavefold/io.hpp"

namespace wavefold::io {

std::unique_ptr<Reader> open_npy(const Path& path, const OpenOptions& options);
std::unique_ptr<Reader> open_tiff(const Path& path, const OpenOptions& options);
bool has_tiff();
bool has_tiff_magic(std::string_view head);
inline bool has_hdf5_magic(std::string_view head) { return head.starts_with("\x89HDF\r\n\x1A\n"); }
/// The XML in GDAL's own tag, if there is one.
std::string gdal_notes_of_tiff(const Path& path);
/// The TIFF files of a folder as one stack, in the order of the numbers in their names.
std::unique_ptr<Reader> open_tiff_folder(const Path& folder, const OpenOptions& options);

/// These two may be compressed with gzip.
std::unique_ptr<Reader> open_mrc(const Path& path, const OpenOptions& options);
std::unique_ptr<Reader> open_em(const Path& path, const OpenOptions& options);
bool has_mrc_magic(std::string_view head);
inline bool is_gzip(std::string_view head) { return head.starts_with("\x1F\x8B"); }
/// At least the first `bytes` of what a gzip file holds, or all of less, in a temporary file.
std::unique_ptr<File> gunzipped(const Path& path, std::int64_t bytes);

std::unique_ptr<Reader> open_picture(const Path& path, const OpenOptions& options);
std::unique_ptr<Reader> open_hologram(const Path& path, const OpenOptions& options);
std::unique_ptr<Reader> open_holo(const Path& path, const OpenOptions& options);
std::unique_ptr<Reader> open_cine(const Path& path, const OpenOptions& options);
/// Bare frames of this shape, until they end.
std::unique_ptr<Reader> open_standard_input(const Shape& frame, DType dtype);

/// The formats of `add_format`. Null if none of them is the file's.
std::unique_ptr<Reader> open_added(const Path& path, const OpenOptions& options);

/// Null if it is no raster of an allowed format.
std::unique_ptr<Reader> open_geo(const Path& path, const OpenOptions& options);

/// `type` is a Python literal. Gives the header's length.
std::int64_t write_npy_header(const File& file, const std::string& type, const Shape& shape);

bool is_mrc_extension(std::string_view extension);

/// What remains to do once everything but the voxels is written: they go to `offset`, in C order.
struct Opening {
  ImageInfo stored;
  std::int64_t offset;
  std::function<void()> finish{};  ///< Once they are all there.
};

Opening start_npy(const File& file, const ImageInfo& info);
Opening start_mrc(const File& file, const ImageInfo& info, std::string_view role);
Opening start_em(const File& file, const ImageInfo& info);
Opening start_imagej_tiff(const File& file, const ImageInfo& info);
Opening start_ome_tiff(const File& file, const ImageInfo& info);

}  // namespace wavefold::io
