#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstring>

#include "core/devices.hpp"
#include "io/axes.hpp"
#include "io/cryo/mrc_header.hpp"
#include "io/formats.hpp"
#include "io/literals.hpp"
#include "io/raw.hpp"

namespace wavefold::io {
namespace {

MrcHeader byte_swapped(MrcHeader header) {
  auto* bytes = reinterpret_cast<char*>(&header);
  for (std::size_t at = 0; at < offsetof(MrcHeader, magic); at += 4) std::reverse(bytes + at, bytes + at + 4);
  return header;
}

/// How unlike a header this is. The wrong byte order turns a small number into a huge one.
double oddness(const MrcHeader& header) {
  if (std::ranges::min(header.sizes) < 1 || header.mode < 0 || header.mode > 255) return INFINITY;
  return 1.0 * header.sizes[0] * header.sizes[1] * header.sizes[2];
}

/// A header in this machine's byte order, with what is odd about it mended and noted.
class Mrc {
 public:
  MrcHeader header{};
  bool swapped = false;
  std::vector<std::string> oddities;

  Mrc(const Path& path, std::string_view bytes) : path_(path) {
    if (bytes.size() < sizeof header)
      fail(path, "the file is truncated: it has {} bytes, but an MRC header has {}", bytes.size(),
           sizeof header);
    std::memcpy(&header, bytes.data(), sizeof header);
    swapped = oddness(byte_swapped(header)) < oddness(header);
    if (swapped) header = byte_swapped(header);
    if (oddness(header) > 0x1p56 || header.extended_bytes < 0) {
      fail(
          path,
          "this is not an MRC file: its header gives the sizes {}, {}, {}, the mode {} and {} extended bytes",
          header.sizes[0], header.sizes[1], header.sizes[2], header.mode, header.extended_bytes);
    }
    const auto [first, second, third, fourth] = header.machine_stamp;
    const bool is_little = (std::endian::native == std::endian::little) != swapped;
    if (is_little ? first != 0x44 || (second != 0x44 && second != 0x41) : first != 0x11 || second != 0x11)
      oddities.push_back(
          formatted("its machine stamp is odd, so it is taken as {}-endian", is_little ? "little" : "big"));
    if (!has_mrc_magic(bytes)) oddities.emplace_back("it lacks the word \"MAP\"");
    if (header.axes == std::array{0, 0, 0}) {
      header.axes = {1, 2, 3};
      oddities.emplace_back("its axes are not set, so they are taken as 1 2 3");
    }
    if (!std::ranges::is_permutation(header.axes, std::array{1, 2, 3}))
      fail(path, "its axes are {} {} {}, but 1, 2 and 3 in some order are needed", header.axes[0],
           header.axes[1], header.axes[2]);
  }

  [[nodiscard]] DType dtype(const OpenOptions& options) const {
    const auto* found = std::ranges::find(kMrcModes, header.mode, &MrcMode::mode);
    if (found == kMrcModes.end()) {
      fail(path_, "its MRC mode is {}{}, but 0, 1, 2, 4, 6, 12 or 101 is needed", header.mode,
           header.mode == 3 ? " (complex int16)" : (header.mode == 16 ? " (RGB)" : ""));
    }
    const bool is_unsigned = header.imod_stamp == MrcHeader::kImodStamp
                                 ? header.imod_flags % 2 == 0
                                 : header.least >= 0 && header.most > 127;
    return header.mode == 0 && options.unsigned_bytes.value_or(is_unsigned) ? DType::uint8 : found->dtype;
  }

  [[nodiscard]] std::int64_t offset() const { return std::int64_t{sizeof header} + header.extended_bytes; }
  [[nodiscard]] std::int64_t rows() const { return std::int64_t{header.sizes[1]} * header.sizes[2]; }
  [[nodiscard]] bool is_packed() const { return header.mode == MrcHeader::kPackedNibbles; }
  [[nodiscard]] std::int64_t row_bytes() const {
    return is_packed() ? (header.sizes[0] + std::int64_t{1}) / 2 : header.sizes[0] * size_of(dtype({}));
  }

  /// The image on the axes (z, y, x), and the strides that lead there.
  ImageInfo describe(const OpenOptions& options, Shape& strides) const {
    const auto [columns, lines, sections] = header.sizes;
    const bool has_volumes = header.space_group >= MrcHeader::kStackOfVolumes && header.sampling[2] > 0 &&
                             header.sampling[2] < sections;
    const std::int64_t depth = has_volumes ? header.sampling[2] : sections;
    if (sections % depth != 0) fail(path_, "its {} sections are not whole volumes of {}", sections, depth);
    const std::array<std::int64_t, 3> sizes{columns, lines, depth};
    const std::array<std::int64_t, 3> steps{1, columns, std::int64_t{columns} * lines};
    ImageInfo info{.shape = Shape(3), .axes = "ZYX", .dtype = dtype(options)};
    Cell cell;
    strides.resize(3);
    for (int i = 0; i < 3; ++i) {
      const int axis = 3 - header.axes[i];
      info.shape[axis] = sizes[i];
      strides[axis] = steps[i];
      cell.start[axis] = header.starts[i];
      const double pixel = header.sampling[i] > 0 ? decimal(header.cell[i]) / header.sampling[i] : 0;
      info.voxel_size[2 - i] = pixel > 0 && std::isfinite(pixel) ? pixel / kAngstromsPerMicrometer : 0;
      cell.origin[2 - i] =
          std::isfinite(header.origin[i]) ? decimal(header.origin[i]) / kAngstromsPerMicrometer : 0;
      cell.angles[i] = header.cell_angles[i] > 0 ? decimal(header.cell_angles[i]) : 90;
    }
    info.cell = cell;
    if (has_volumes) {
      info.shape.insert(info.shape.begin(), sections / depth);
      strides.insert(strides.begin(), steps[2] * depth);
      info.axes = "TZYX";
    } else if (info.shape[0] == 1) {
      info.shape.erase(info.shape.begin());
      strides.erase(strides.begin());
      info.axes = "YX";
    } else if (extension_under_gzip(path_) == ".mrcs") {
      info.axes = "TYX";
    }
    name_axes(info, path_, options);
    return info;
  }

 private:
  /// The number that was most likely meant: 11.4 for 11.39999962.
  static double decimal(float value) {
    std::array<char, 32> text{};
    const char* end = std::to_chars(text.begin(), text.end(), value).ptr;
    return number_in({text.data(), end}).value_or(value);
  }

  const Path& path_;
};

/// A byte for each voxel, after a gap where the headers were. Each byte's low nibble comes first.
std::unique_ptr<File> unpacked(const File& file, const Mrc& mrc) {
  const std::int64_t columns = mrc.header.sizes[0];
  file.require_size(mrc.offset() + mrc.rows() * mrc.row_bytes());
  auto copy = std::make_unique<TemporaryFile>(file.path());
  std::vector<std::uint8_t> packed(mrc.row_bytes());
  std::vector<std::uint8_t> row(columns);
  for (std::int64_t index = 0; index < mrc.rows(); ++index) {
    file.read(mrc.offset() + index * mrc.row_bytes(), packed.data(), mrc.row_bytes());
    for (std::int64_t x = 0; x < columns; ++x) row[x] = x % 2 == 0 ? packed[x / 2] % 16 : packed[x / 2] / 16;
    copy->write(mrc.offset() + index * columns, row.data(), columns);
  }
  return copy;
}

}  // namespace

bool is_mrc_extension(std::string_view extension) {
  return std::ranges::count(std::array{".mrc", ".map", ".ccp4", ".rec", ".st", ".mrcs"}, extension) > 0;
}

bool has_mrc_magic(std::string_view head) {
  return head.size() >= sizeof(MrcHeader) && head.substr(offsetof(MrcHeader, magic)).starts_with("MAP");
}

std::unique_ptr<Reader> open_mrc(const Path& path, const OpenOptions& options) {
  auto file = std::make_unique<File>(path);
  const bool is_compressed = is_gzip(file->head(2));
  const Mrc mrc(path, (is_compressed ? gunzipped(path, sizeof(MrcHeader))->head(sizeof(MrcHeader))
                                     : file->head(sizeof(MrcHeader))));
  RawLayout layout{.offset = mrc.offset(), .swapped = mrc.swapped};
  const ImageInfo info = mrc.describe(options, layout.strides);
  if (is_compressed) file = gunzipped(path, mrc.offset() + mrc.rows() * mrc.row_bytes());
  if (mrc.is_packed()) file = unpacked(*file, mrc);
  auto reader = open_raw(std::move(file), info, layout);
  std::string notes;
  for (const std::string& oddity : mrc.oddities)
    notes += formatted("{}{}", notes.empty() ? "" : "; ", oddity);
  if (!notes.empty()) warn(options.warning, formatted("{}: {}", path, notes));
  return reader;
}

}  // namespace wavefold::io
