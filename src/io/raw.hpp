#pragma once

// Voxels that lie uncompressed in a file, at fixed strides.

#include "io/file.hpp"
#include "wavefold/io.hpp"

namespace wavefold::io {

struct RawLayout {
  std::int64_t offset = 0;
  Shape strides{};       ///< In elements, for each of the image's axes.
  bool swapped = false;  ///< The byte order is not this machine's.
};

/// Throws if the file is too short for the image.
std::unique_ptr<Reader> open_raw(const Path& path, const ImageInfo& info, const RawLayout& layout);
std::unique_ptr<Reader> open_raw(std::unique_ptr<File> file, const ImageInfo& info, const RawLayout& layout);

/// Writes a box with three axes from contiguous memory, in this machine's byte order. Where channels are
/// interleaved it rewrites the voxels in between, so calls must take turns.
void write_raw(const File& file, const ImageInfo& info, const RawLayout& layout, VolumeIndex volume,
               const Box& box, const std::byte* voxels);

}  // namespace wavefold::io
