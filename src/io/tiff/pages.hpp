#pragma once

// The pages of a TIFF file: listing them, and decoding a part of one.

#include <array>
#include <vector>

#include "io/file.hpp"
#include "wavefold/array.hpp"

namespace wavefold::io::tiff {

struct PageFormat {
  std::int64_t height = 0;
  std::int64_t width = 0;
  int samples = 1;      ///< Per pixel: 3 for RGB.
  bool planar = false;  ///< Each sample has a plane of its own.
  DType dtype = DType::uint8;
  int bits = 8;  ///< Of a stored sample. Those that fill no whole type are packed.
  bool zero_is_white = false;

  [[nodiscard]] bool is_packed() const { return bits != 8 * size_of(dtype); }

  /// "24x32 uint16".
  [[nodiscard]] std::string text() const;
  friend bool operator==(const PageFormat&, const PageFormat&) = default;
};

struct Page {
  std::uint64_t directory = 0;  ///< Its offset in the file.
  PageFormat format;
  bool is_thumbnail = false;
  bool swapped = false;
  std::int64_t raw_offset = 0;  ///< Of the voxels, if they are uncompressed and in strips; else 0.
};

/// What a file's directories say. All but `pages` is of the first.
struct Contents {
  Path path;
  std::vector<Page> pages{};
  std::string description{};
  std::array<double, 2> pixels_per_unit{};  ///< (y, x); 0 if absent.
  bool unit_is_centimeter = false;
  std::int64_t metamorph_planes = 0;  ///< Of an STK file, which has one directory.
};

/// Whether the first page has what GDAL alone understands: a place on a map, a no-data value, complex
/// samples.
bool is_geotiff(const Path& path);

/// The XML in GDAL's own tag, if there is one.
std::string gdal_notes(const Path& path);

/// Throws if a page lies beyond the end of the file, or is of a kind that cannot be decoded.
Contents list_pages(const Path& path);

/// Decodes one sample of the rectangle that the last two axes of `box` name into contiguous memory.
void read_page(const Path& path, const Page& page, int sample, const Box& box, std::byte* out);

}  // namespace wavefold::io::tiff
