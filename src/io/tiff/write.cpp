// libtiff writes every directory first, and is then told of planes whose bytes are left as a hole. So the
// planes lie back to back, as ImageJ needs them, and any part of them can be written later.

#include <algorithm>

#include "io/axes.hpp"
#include "io/formats.hpp"
#include "io/tiff/handle.hpp"
#include "io/tiff/stack.hpp"

namespace wavefold::io {
namespace {

using tiff::Handle;

/// The file as libtiff sees it.
struct Stream {
  const File& file;
  std::int64_t position = 0;
  std::int64_t end = 0;
  bool skipping = false;  ///< Writes only move the position.

  /// Runs `transfer(stream)` at the position and moves on. No exception may cross libtiff.
  template <class Transfer>
  static tmsize_t advance(thandle_t handle, tmsize_t bytes, const Transfer& transfer) {
    Stream& stream = *static_cast<Stream*>(handle);
    try {
      transfer(stream);
    } catch (const FileError&) {
      return -1;
    }
    stream.position += bytes;
    stream.end = std::max(stream.end, stream.position);
    return bytes;
  }

  TIFF* open(const char* mode) {
    const auto read = [](thandle_t handle, void* to, tmsize_t bytes) {
      return advance(handle, bytes,
                     [&](const Stream& stream) { stream.file.read(stream.position, to, bytes); });
    };
    const auto write = [](thandle_t handle, void* from, tmsize_t bytes) {
      return advance(handle, bytes, [&](const Stream& stream) {
        if (!stream.skipping) stream.file.write(stream.position, from, bytes);
      });
    };
    const auto seek = [](thandle_t handle, toff_t offset, int whence) -> toff_t {
      Stream& stream = *static_cast<Stream*>(handle);
      if (whence != SEEK_CUR) stream.position = whence == SEEK_END ? stream.end : 0;
      return stream.position += static_cast<std::int64_t>(offset);
    };
    const auto size = [](thandle_t handle) -> toff_t { return static_cast<Stream*>(handle)->end; };
    return TIFFClientOpen(
        file.path().c_str(), mode, this, read, write, seek, [](thandle_t) { return 0; }, size, nullptr,
        nullptr);
  }
};

std::int64_t plane_bytes(const ImageInfo& info) {
  return info.size('Y') * info.size('X') * size_of(info.dtype);
}
std::int64_t plane_count(const ImageInfo& info) { return info.size('T') * info.size('C') * info.size('Z'); }

bool fits_classic_tiff(const ImageInfo& info, std::int64_t planes, const std::string& description) {
  constexpr std::int64_t kDirectoryBytes = 256;
  return planes * (plane_bytes(info) + kDirectoryBytes) + std::ssize(description) + kDirectoryBytes <
         UINT32_MAX;
}

void set_fields(TIFF* tiff, const ImageInfo& info) {
  const auto height = static_cast<std::uint32_t>(info.size('Y'));
  const int integer_kind = info.dtype >= DType::int8 ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT;
  TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, static_cast<std::uint32_t>(info.size('X')));
  TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, height);
  TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, height);
  TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, 1);
  TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, static_cast<int>(8 * size_of(info.dtype)));
  TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, info.dtype >= DType::float16 ? SAMPLEFORMAT_IEEEFP : integer_kind);
  TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  TIFFSetField(tiff, TIFFTAG_RESOLUTIONUNIT, RESUNIT_NONE);
  TIFFSetField(tiff, TIFFTAG_YRESOLUTION, info.voxel_size[1] > 0 ? 1 / info.voxel_size[1] : 1.0);
  TIFFSetField(tiff, TIFFTAG_XRESOLUTION, info.voxel_size[2] > 0 ? 1 / info.voxel_size[2] : 1.0);
}

/// Writes the directories of the first `pages` planes.
Opening lay_out(const File& file, const ImageInfo& info, const std::string& description, std::int64_t pages) {
  if (std::max(info.size('Y'), info.size('X')) > INT32_MAX)
    fail(file.path(), "the planes are too large for TIFF");
  Stream stream{.file = file};
  const Handle tiff(file.path(),
                    [&] { return stream.open(fits_classic_tiff(info, pages, description) ? "wc" : "w8c"); });
  for (std::int64_t page = 0; page < pages; ++page) {
    set_fields(tiff.get(), info);
    if (page == 0) TIFFSetField(tiff.get(), TIFFTAG_IMAGEDESCRIPTION, description.c_str());
    tiff.check(TIFFDeferStrileArrayWriting(tiff.get()) == 1 &&
               TIFFWriteCheck(tiff.get(), 0, "lay_out") == 1 && TIFFWriteDirectory(tiff.get()) == 1);
  }
  const std::int64_t offset = stream.end;
  tiff.check(TIFFSetDirectory(tiff.get(), 0) == 1);
  for (bool more = true; more; more = tiff.next_directory()) {
    stream.skipping = true;
    tiff.check(TIFFWriteRawStrip(tiff.get(), 0, &stream, plane_bytes(info)) == plane_bytes(info));
    stream.skipping = false;
    tiff.check(TIFFForceStrileArrayWriting(tiff.get()) == 1);
  }
  if (stream.end != offset + pages * plane_bytes(info))
    fail(file.path(), "libtiff left gaps between the planes");
  return {.stored = info, .offset = offset};
}

}  // namespace

Opening start_imagej_tiff(const File& file, const ImageInfo& info) {
  if (info.dtype != DType::uint8 && info.dtype != DType::uint16 && info.dtype != DType::float32) {
    fail(file.path(), "ImageJ's TIFF holds uint8, uint16 or float32, not {}", name_of(info.dtype));
  }
  const ImageInfo stored = reordered(info, "TZCYX");
  const std::string description = tiff::imagej_description(stored);
  const bool lists_all = fits_classic_tiff(stored, plane_count(stored), description);
  return lay_out(file, stored, description, lists_all ? plane_count(stored) : 1);
}

Opening start_ome_tiff(const File& file, const ImageInfo& info) {
  std::string order;
  for (const char axis : std::string_view("TCZ")) {
    if (info.axes.find(axis) == std::string::npos) order += axis;
  }
  std::ranges::copy_if(info.axes, std::back_inserter(order),
                       [](char axis) { return axis != 'Y' && axis != 'X'; });
  const ImageInfo stored = reordered(info, order + "YX");
  return lay_out(file, stored, tiff::ome_description(file.path(), stored, order), plane_count(stored));
}

}  // namespace wavefold::io
