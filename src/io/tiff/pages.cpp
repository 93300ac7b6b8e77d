#include "io/tiff/pages.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/memory.hpp"
#include "io/axes.hpp"
#include "io/geo/load.hpp"
#include "io/tiff/handle.hpp"

namespace wavefold::io::tiff {
namespace {

using std::uint16_t;
using std::uint32_t;

DType dtype_of_page(const Handle& tiff) {
  const unsigned bits = tiff.field<uint16_t>(TIFFTAG_BITSPERSAMPLE);
  const auto kind = tiff.field<uint16_t>(TIFFTAG_SAMPLEFORMAT);
  if (kind > SAMPLEFORMAT_VOID)
    fail(tiff.path(), "its samples are complex, and {}", geo::unavailable_reason());
  if (bits > 0 && bits < 16 && kind != SAMPLEFORMAT_INT && kind != SAMPLEFORMAT_IEEEFP)
    return bits > 8 ? DType::uint16 : DType::uint8;
  const unsigned least = kind == SAMPLEFORMAT_IEEEFP ? 16 : 8;
  if (!std::has_single_bit(bits) || bits < least || bits > 64) {
    fail(tiff.path(), "its samples have {} bits, but 8, 16, 32 or 64 are needed, or up to 16 without a sign",
         bits);
  }
  if (kind == SAMPLEFORMAT_IEEEFP)
    return std::array{DType::float16, DType::float32, DType::float64}[bits / 32];
  const DType narrowest = kind == SAMPLEFORMAT_INT ? DType::int8 : DType::uint8;
  return static_cast<DType>(static_cast<int>(narrowest) + std::countr_zero(bits / 8));
}

void require_decodable(const Handle& tiff) {
  const auto compression = tiff.field<uint16_t>(TIFFTAG_COMPRESSION);
  if (TIFFIsCODECConfigured(compression) == 0) {
    fail(tiff.path(),
         "this libtiff cannot decode compression scheme {}; save the file uncompressed, or with Deflate or "
         "LZW",
         compression);
  }
  if (tiff.field<uint16_t>(TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_YCBCR && compression != COMPRESSION_JPEG) {
    fail(tiff.path(), "its colours are YCbCr, but grey or RGB is needed");
  }
  if (tiff.field<uint32_t>(TIFFTAG_IMAGEDEPTH, 1) > 1) {
    fail(tiff.path(), "its pages have depth, but one page for each plane is needed");
  }
}

/// MetaMorph's tag UIC2 has an entry for each plane.
std::int64_t metamorph_planes(const Handle& tiff) {
  constexpr uint32_t kUic2 = 33629;
  uint32_t count = 0;
  const void* entries = nullptr;
  if (TIFFFindField(tiff.get(), kUic2, TIFF_ANY) != nullptr)
    TIFFGetField(tiff.get(), kUic2, &count, &entries);
  return count;
}

/// Copies `count` samples of a row, from `first` on and `step` apart. Packed ones have their highest bit
/// first.
void copy_samples(const PageFormat& format, const std::byte* row, std::int64_t first, std::int64_t step,
                  std::int64_t count, std::byte* out) {
  const std::int64_t size = size_of(format.dtype);
  if (!format.is_packed()) {
    const std::int64_t run = step == 1 ? count : 1;
    for (std::int64_t i = 0; i < count; i += run)
      std::memcpy(out + i * size, row + (first + i * step) * size, run * size);
    return;
  }
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t end = (first + i * step + 1) * format.bits;
    uint32_t window = 0;
    for (std::int64_t byte = (end - format.bits) / 8; 8 * byte < end; ++byte)
      window = window << 8U | std::to_integer<uint32_t>(row[byte]);
    const uint32_t sample = window >> ((8 - end % 8) % 8) & ((1U << format.bits) - 1);
    std::memcpy(out + i * size, &sample, size);
  }
}

/// How a page is cut into strips or tiles.
struct Chunks {
  bool tiled;
  std::int64_t height;
  std::int64_t width;
  bool interleaved;

  Chunks(const Handle& tiff, const PageFormat& format)
      : tiled(TIFFIsTiled(tiff.get()) != 0),
        height(tiled ? tiff.field<uint32_t>(TIFFTAG_TILELENGTH)
                     : std::min<std::int64_t>(tiff.field<uint32_t>(TIFFTAG_ROWSPERSTRIP), format.height)),
        width(tiled ? tiff.field<uint32_t>(TIFFTAG_TILEWIDTH) : format.width),
        interleaved(!format.planar) {
    tiff.check(height > 0 && width > 0);
  }

  /// Rows start on whole bytes.
  [[nodiscard]] std::int64_t row_bytes(const PageFormat& format) const {
    return (width * (interleaved ? format.samples : 1) * format.bits + 7) / 8;
  }

  /// Of the chunk that starts at row y. The last strip is cut off, but no tile is.
  [[nodiscard]] std::int64_t rows(std::int64_t y, const PageFormat& format) const {
    return tiled ? height : std::min(height, format.height - y);
  }

  /// Decodes the first `bytes` bytes of the chunk that holds pixel (y, x).
  void decode(const Handle& tiff, std::int64_t y, std::int64_t x, int sample, void* to,
              std::int64_t bytes) const {
    TIFF* file = tiff.get();
    const auto plane = static_cast<uint16_t>(interleaved ? 0 : sample);
    tiff.check(bytes == (tiled ? TIFFReadEncodedTile(file, TIFFComputeTile(file, x, y, 0, plane), to, bytes)
                               : TIFFReadEncodedStrip(file, TIFFComputeStrip(file, y, plane), to, bytes)));
  }
};

/// The most bytes that one stored byte unpacks to.
std::int64_t most_expansion(uint16_t compression) {
  switch (compression) {
    case COMPRESSION_PACKBITS: return 64;  // a run of 128 in 2 bytes
    case COMPRESSION_ADOBE_DEFLATE:
    case COMPRESSION_DEFLATE: return kMostDeflation;
    case COMPRESSION_LZW: return 1 << 12;  // the longest string of its table
    case COMPRESSION_LZMA:
    case COMPRESSION_ZSTD: return 1 << 15;  // a block of 128 KiB in 4 bytes
    default: return 1 << 20;
  }
}

/// Throws unless each strip or tile lies in the file, and could hold its pixels.
void require_whole(const Handle& tiff, const PageFormat& format, const File& file) {
  stated_count({format.height, format.width, format.samples}, file.path());
  const Chunks chunks(tiff, format);
  stated_count({chunks.height, chunks.width, chunks.interleaved ? format.samples : 1}, file.path());
  const std::int64_t row_bytes = chunks.row_bytes(format);
  const auto compression = tiff.field<uint16_t>(TIFFTAG_COMPRESSION);
  const uint32_t count = chunks.tiled ? TIFFNumberOfTiles(tiff.get()) : TIFFNumberOfStrips(tiff.get());
  const std::int64_t strips = (format.height + chunks.height - 1) / chunks.height;
  const auto capped = [](std::uint64_t bytes) {
    return static_cast<std::int64_t>(std::min(bytes, 1UL << 60U));
  };
  std::int64_t end = 0;
  for (uint32_t chunk = 0; chunk < count; ++chunk) {
    const std::int64_t stored = capped(TIFFGetStrileByteCount(tiff.get(), chunk));
    const std::int64_t pixels = chunks.rows(chunk % strips * chunks.height, format) * row_bytes;
    if (stored == 0 || stored < pixels / most_expansion(compression))
      fail(file.path(), "the file is truncated or damaged: a strip or tile of {} bytes cannot hold {}",
           stored, pixels);
    end = std::max(end, capped(TIFFGetStrileOffset(tiff.get(), chunk)) +
                            std::max(stored, compression == COMPRESSION_NONE ? pixels : 0));
  }
  file.require_size(end);
}

}  // namespace

std::string PageFormat::text() const {
  return formatted("{}x{}{} {}{}{}", height, width, samples > 1 ? formatted("x{}", samples) : "",
                   name_of(dtype), is_packed() ? formatted(" with {} bits", bits) : "",
                   zero_is_white ? " in which 0 is white" : "");
}

bool is_geotiff(const Path& path) {
  constexpr std::array<uint32_t, 4> kTags{33550, 33922, 34264, 42113};  // scale, tie points, matrix, no-data
  const Handle tiff = Handle::open(path, "rmc");
  const auto has = [&](uint32_t tag) {
    for (int i = 0; i < TIFFGetTagListCount(tiff.get()); ++i) {
      if (TIFFGetTagListEntry(tiff.get(), i) == tag) return true;
    }
    return false;
  };
  return tiff.field<uint16_t>(TIFFTAG_SAMPLEFORMAT) > SAMPLEFORMAT_VOID || std::ranges::any_of(kTags, has) ||
         std::filesystem::exists(Path(path).replace_extension(".tfw"));
}

std::string gdal_notes(const Path& path) {
  constexpr uint32_t kGdalMetadata = 42112;
  const Handle tiff = Handle::open(path, "rmc");
  const TIFFField* field = TIFFFindField(tiff.get(), kGdalMetadata, TIFF_ANY);
  if (field == nullptr) return {};
  if (TIFFFieldPassCount(field) == 0) return tiff.field<const char*>(kGdalMetadata, "");
  uint32_t count = 0;
  const char* text = "";
  TIFFGetField(tiff.get(), kGdalMetadata, &count, &text);
  return {text, count};
}

Contents list_pages(const Path& path) {
  const File file(path);
  const Handle tiff = Handle::open(path, "rmc");  // not mapped, and with strips as they are stored

  Contents contents{
      .path = path,
      .description = tiff.field<const char*>(TIFFTAG_IMAGEDESCRIPTION, ""),
      .pixels_per_unit = {tiff.field<float>(TIFFTAG_YRESOLUTION), tiff.field<float>(TIFFTAG_XRESOLUTION)},
      .unit_is_centimeter = tiff.field<uint16_t>(TIFFTAG_RESOLUTIONUNIT) == RESUNIT_CENTIMETER,
      .metamorph_planes = metamorph_planes(tiff)};
  for (bool more = true; more; more = tiff.next_directory()) {
    Page& page = contents.pages.emplace_back();
    page.directory = TIFFCurrentDirOffset(tiff.get());
    page.is_thumbnail =
        contents.pages.size() > 1 && (tiff.field<uint32_t>(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) != 0;
    if (page.is_thumbnail) continue;
    require_decodable(tiff);
    page.swapped = TIFFIsByteSwapped(tiff.get()) != 0;
    page.format = {.height = tiff.field<uint32_t>(TIFFTAG_IMAGELENGTH),
                   .width = tiff.field<uint32_t>(TIFFTAG_IMAGEWIDTH),
                   .samples = tiff.field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL),
                   .dtype = dtype_of_page(tiff),
                   .bits = tiff.field<uint16_t>(TIFFTAG_BITSPERSAMPLE),
                   .zero_is_white = tiff.field<uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK) ==
                                    PHOTOMETRIC_MINISWHITE};
    page.format.planar =
        page.format.samples > 1 && tiff.field<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    if (tiff.field<uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_NONE && TIFFIsTiled(tiff.get()) == 0 &&
        !page.format.is_packed()) {
      page.raw_offset = static_cast<std::int64_t>(TIFFGetStrileOffset(tiff.get(), 0) & INT64_MAX >> 1);
    }
    require_whole(tiff, page.format, file);
  }
  return contents;
}

void read_page(const Path& path, const Page& page, int sample, const Box& box, std::byte* out) {
  const Handle tiff = Handle::open(path, "rmh");  // without the first directory
  tiff.check(TIFFSetSubDirectory(tiff.get(), page.directory) == 1);
  if (tiff.field<uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_JPEG) {
    TIFFSetField(tiff.get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
  }
  const Chunks chunks(tiff, page.format);
  const std::int64_t element = size_of(page.format.dtype);
  const std::int64_t step = chunks.interleaved ? page.format.samples : 1;
  const std::int64_t row_bytes = chunks.row_bytes(page.format);
  const auto chunk = allocate(Device::cpu(), element_count({chunks.height, row_bytes}));

  const std::int64_t top = box.origin[1];
  const std::int64_t left = box.origin[2];
  const std::int64_t bottom = top + box.shape[1];
  const std::int64_t right = left + box.shape[2];
  for (std::int64_t y = top / chunks.height * chunks.height; y < bottom; y += chunks.height) {
    for (std::int64_t x = left / chunks.width * chunks.width; x < right; x += chunks.width) {
      chunks.decode(tiff, y, x, sample, chunk.get(), chunks.rows(y, page.format) * row_bytes);
      const std::int64_t first = std::max(x, left);
      const std::int64_t count = std::min(x + chunks.width, right) - first;
      for (std::int64_t row = std::max(y, top); row < std::min(y + chunks.height, bottom); ++row) {
        copy_samples(page.format, static_cast<const std::byte*>(chunk.get()) + (row - y) * row_bytes,
                     (first - x) * step + sample % step, step, count,
                     out + ((row - top) * box.shape[2] + first - left) * element);
      }
    }
  }
}

}  // namespace wavefold::io::tiff
