// NumPy's format: a magic word, a version, the length of a Python dictionary, the dictionary, the voxels.

#include <algorithm>
#include <array>
#include <bit>

#include "core/portable.hpp"
#include "io/axes.hpp"
#include "io/formats.hpp"
#include "io/literals.hpp"
#include "io/raw.hpp"

namespace wavefold::io {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::int64_t kLongestHeader = 1 << 16;
constexpr char kOwnOrder = std::endian::native == std::endian::little ? '<' : '>';

using TypeCode = std::pair<std::string_view, DType>;
constexpr std::array<TypeCode, 14> kTypeCodes{{{"u1", DType::uint8},
                                               {"b1", DType::uint8},
                                               {"u2", DType::uint16},
                                               {"u4", DType::uint32},
                                               {"u8", DType::uint64},
                                               {"i1", DType::int8},
                                               {"i2", DType::int16},
                                               {"i4", DType::int32},
                                               {"i8", DType::int64},
                                               {"f2", DType::float16},
                                               {"f4", DType::float32},
                                               {"f8", DType::float64},
                                               {"c8", DType::complex64},
                                               {"c16", DType::complex128}}};

}  // namespace

std::unique_ptr<Reader> open_npy(const Path& path, const OpenOptions& options) {
  const File file(path);
  file.require_size(12);
  const std::string head = file.head(kLongestHeader);
  const int length_bytes = head[6] == 1 ? 2 : 4;
  std::int64_t length = 0;
  for (int i = length_bytes - 1; i >= 0; --i) length = length << 8 | static_cast<unsigned char>(head[8 + i]);
  RawLayout layout{.offset = 8 + length_bytes + length};
  file.require_size(layout.offset);
  if (layout.offset > kLongestHeader)
    fail(path, "its header has {} bytes, but at most 64 KiB are read", layout.offset);

  const std::string dictionary = head.substr(8 + length_bytes, length);
  const std::string_view type = entry_of(dictionary, "descr").value_or("");
  const auto shape = sizes_in(entry_of(dictionary, "shape").value_or("missing"));
  if (type.empty() || !shape) fail(path, "its .npy header is damaged");
  const auto* code = std::ranges::find(kTypeCodes, type.substr(1), &TypeCode::first);
  if (code == kTypeCodes.end()) fail(path, "its type is \"{}\", but plain numbers are needed", type);

  ImageInfo info{.shape = *shape, .dtype = code->second};
  name_axes(info, path, options);
  layout.swapped = (type[0] == '<' || type[0] == '>') && type[0] != kOwnOrder;
  layout.strides = contiguous_strides(info.shape);
  if (entry_of(dictionary, "fortran_order") == "True") {
    layout.strides = contiguous_strides(Shape(info.shape.rbegin(), info.shape.rend()));
    std::ranges::reverse(layout.strides);
  }
  return open_raw(path, info, layout);
}

std::int64_t write_npy_header(const File& file, const std::string& type, const Shape& shape) {
  std::string dictionary = formatted("{{'descr': {}, 'fortran_order': False, 'shape': (", type);
  for (const auto size : shape) dictionary += formatted("{}, ", size);
  dictionary += ")}";
  constexpr std::size_t kPrefix = 10;
  dictionary.resize(round_up<std::size_t>(kPrefix + dictionary.size() + 1, 64) - kPrefix - 1, ' ');
  dictionary += '\n';
  const std::string header = std::string(kMagic) +
                             std::string{1, 0, static_cast<char>(dictionary.size() & 0xFFU),
                                         static_cast<char>(dictionary.size() >> 8U)} +
                             dictionary;
  file.write(0, header.data(), std::ssize(header));
  return std::ssize(header);
}

Opening start_npy(const File& file, const ImageInfo& info) {
  const auto* code = std::ranges::find(kTypeCodes, info.dtype, &TypeCode::second);
  if (code == kTypeCodes.end()) fail(file.path(), "a .npy file cannot hold {}", name_of(info.dtype));
  return {.stored = info,
          .offset = write_npy_header(file, formatted("'{}{}'", kOwnOrder, code->first), info.shape)};
}

}  // namespace wavefold::io
