// The format of TOM, STOPGAP and Dynamo: 512 bytes that start with the machine, the type and three sizes.

#include <algorithm>
#include <array>
#include <bit>
#include <climits>

#include "io/axes.hpp"
#include "io/formats.hpp"
#include "io/raw.hpp"

namespace wavefold::io {
namespace {

struct EmHeader {
  static constexpr std::uint8_t kPc = 6;

  std::uint8_t machine;
  std::array<std::uint8_t, 2> spare;
  std::uint8_t type;
  std::array<std::int32_t, 3> sizes;  ///< (x, y, z).
  std::array<char, 496> notes;
};
static_assert(sizeof(EmHeader) == 512);

using EmType = std::pair<int, DType>;
constexpr std::array<EmType, 5> kEmTypes{
    {{1, DType::int8}, {2, DType::int16}, {4, DType::int32}, {5, DType::float32}, {9, DType::float64}}};

}  // namespace

std::unique_ptr<Reader> open_em(const Path& path, const OpenOptions& options) {
  const bool is_compressed = is_gzip(File(path).head(2));
  const auto bytes_of = [&](std::int64_t count) {
    return is_compressed ? gunzipped(path, count) : std::make_unique<File>(path);
  };
  EmHeader header{};
  bytes_of(sizeof header)->read(0, &header, sizeof header);
  const auto* type = std::ranges::find(kEmTypes, header.type, &EmType::first);
  if (type == kEmTypes.end())
    fail(path, "its EM type is {}, but 1, 2, 4, 5 or 9 is needed", int{header.type});
  const bool is_big = header.machine == 0 || header.machine == 3 || header.machine == 5;  // OS-9, SGI, Mac
  RawLayout layout{.offset = sizeof header, .swapped = is_big != (std::endian::native == std::endian::big)};
  ImageInfo info{.dtype = type->second == DType::int8 && options.unsigned_bytes == true ? DType::uint8
                                                                                        : type->second};
  for (const std::int32_t size : header.sizes)
    info.shape.insert(info.shape.begin(),
                      layout.swapped ? static_cast<std::int32_t>(__builtin_bswap32(size)) : size);
  if (std::ranges::min(info.shape) < 1 || 1.0 * info.shape[0] * info.shape[1] * info.shape[2] > 0x1p56)
    fail(path, "this is not an EM file: its header gives the sizes {}", shape_text(info.shape));
  if (info.shape[0] == 1) info.shape.erase(info.shape.begin());
  name_axes(info, path, options);
  layout.strides = contiguous_strides(info.shape);
  return open_raw(bytes_of(layout.offset + element_count(info.shape) * size_of(info.dtype)), info, layout);
}

Opening start_em(const File& file, const ImageInfo& info) {
  const auto* type = std::ranges::find(kEmTypes, info.dtype, &EmType::second);
  if (type == kEmTypes.end() || info.size('T') * info.size('C') > 1 || std::ranges::max(info.shape) > INT_MAX)
    fail(file.path(), "an EM file cannot hold a {} image of {} {}", info.axes, shape_text(info.shape),
         name_of(info.dtype));
  const auto size = [&](char axis) { return static_cast<std::int32_t>(info.size(axis)); };
  const EmHeader header{
      EmHeader::kPc, {}, static_cast<std::uint8_t>(type->first), {size('X'), size('Y'), size('Z')}, {}};
  file.write(0, &header, sizeof header);
  return {.stored = reordered(info, "TCZYX"), .offset = sizeof header};
}

}  // namespace wavefold::io
