#include "io/pictures.hpp"

#include <algorithm>
#include <bit>
#include <climits>
#include <cmath>
#include <cstring>

#include "core/memory.hpp"
#include "engine/elements.hpp"

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_PNG
#define STBI_ONLY_BMP
#define STBI_ONLY_JPEG
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#define STBI_FAILURE_USERMSG
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_IMAGE_WRITE_STATIC
#define STBI_WRITE_NO_STDIO
#pragma GCC diagnostic ignored "-Wunused-function"  // stb defines more than is used
#include <stb_image.h>
#include <stb_image_write.h>

namespace wavefold::io {

bool has_picture_magic(std::string_view head) {
  using namespace std::string_view_literals;
  const bool is_bmp = head.size() > 26 && head.starts_with("BM") && head.substr(15, 3) == "\0\0\0"sv;
  return is_bmp || head.starts_with("\x89PNG\r\n") || head.starts_with("\xFF\xD8\xFF");
}

std::vector<std::uint8_t> stretched(const ArrayView& image) {
  const engine::Extent size = engine::extent_of(image.shape);
  const Shape& strides = image.strides;
  const engine::Elements values{
      image.data, image.dtype, {size.z > 1 ? strides[0] : 0, strides[strides.size() - 2], strides.back()}};
  const std::int64_t plane = std::int64_t{size.y} * size.x;
  std::vector<std::uint8_t> pixels(size.z * plane);
  std::vector<double> own(plane);
  for (int channel = 0; channel < size.z; ++channel) {
    for (std::int64_t i = 0; i < plane; ++i)
      own[i] = values({0, channel, static_cast<int>(i / size.x), static_cast<int>(i % size.x), 0, 0});
    const auto [least, most] =
        image.dtype == DType::uint8 ? std::ranges::minmax({0.0, 255.0}) : std::ranges::minmax(own);
    for (std::int64_t i = 0; i < plane && most > least; ++i)
      pixels[i * size.z + channel] =
          static_cast<std::uint8_t>(std::lrint(255 * (own[i] - least) / (most - least)));
  }
  return pixels;
}

namespace {

constexpr std::int64_t kMostPixels = 1 << 28;

/// stb takes what a short BMP lacks as black.
void require_whole_bmp(const File& file, std::string_view bytes, int height, int width) {
  if (!bytes.starts_with("BM")) return;
  const auto number = [&]<class T>(std::size_t offset, T value) {
    std::memcpy(&value, &bytes.at(offset + sizeof value - 1) - sizeof value + 1, sizeof value);
    return std::int64_t{value};
  };
  const std::int64_t bits = number(number(14, std::uint32_t{}) == 12 ? 24 : 28, std::uint16_t{});
  file.require_size(number(10, std::uint32_t{}) + (height - 1) * ((width * bits + 31) / 32 * 4) +
                    width * bits / 8);
}

/// stb takes memory for a chunk before it looks whether the file holds it.
void require_whole_png(const File& file, std::string_view bytes) {
  if (!bytes.starts_with("\x89PNG")) return;
  for (std::size_t at = 8; at + 8 <= bytes.size() && bytes.substr(at + 4, 4) != "IEND";) {
    std::size_t length = 0;
    for (const unsigned char byte : bytes.substr(at, 4)) length = length << 8U | byte;
    at += 12 + length;
    file.require_size(static_cast<std::int64_t>(at));
  }
}

/// With a palette, as Openholo's are; stb writes only colour.
std::string grey_bmp(const std::vector<std::uint8_t>& pixels, std::uint32_t height, std::uint32_t width) {
  static_assert(std::endian::native == std::endian::little);
  constexpr std::uint32_t kOffset = 14 + 40 + 4 * 256;
  const std::uint32_t row_bytes = round_up(width, 4U);
  std::vector<std::uint32_t> words{kOffset + height * row_bytes, 0, kOffset, 40,  width, height, 0x80001, 0,
                                   height * row_bytes,           0, 0,       256, 0};
  for (std::uint32_t grey = 0; grey < 256; ++grey) words.push_back(grey * 0x010101);
  std::string bytes = "BM" + std::string(reinterpret_cast<const char*>(words.data()), 4 * words.size());
  for (std::size_t y = height; y-- > 0;)
    bytes.append(reinterpret_cast<const char*>(&pixels[y * width]), width).append(row_bytes - width, '\0');
  return bytes;
}

}  // namespace

Array read_picture(const Path& path) {
  const File file(path);
  const std::string bytes = file.head(INT_MAX);
  const auto* first = reinterpret_cast<const stbi_uc*>(bytes.data());
  const auto length = static_cast<int>(bytes.size());
  int width = 0;
  int height = 0;
  int channels = 0;
  require_whole_png(file, bytes);
  if (stbi_info_from_memory(first, length, &width, &height, &channels) == 0)
    fail(path, "this is not a PNG, BMP or JPEG file that can be read");
  if (height == INT_MIN || height == 0 || width < 1) fail(path, "the picture is empty");
  height = std::abs(height);
  if (std::int64_t{height} * width > kMostPixels)
    fail(path, "it has {}x{} pixels, but a picture has at most 2^28", height, width);
  // A JPEG spends a bit on each 8x8 block, and a PNG deflates a bit for each pixel.
  file.require_size(std::int64_t{height} * width / 8 / (bytes.starts_with("\xFF") ? 64 : kMostDeflation));
  require_whole_bmp(file, bytes, height, width);
  require_memory(Device::cpu(), 16.0 * height * width, formatted("reading {}", path));
  const int wanted = channels < 3 ? 1 : 3;
  const auto planar = [&]<class T>(T* loaded) {
    const std::unique_ptr<T, void (*)(void*)> pixels(loaded, stbi_image_free);
    if (!pixels) fail(path, "it is damaged or cut short: {}", stbi_failure_reason());
    const std::int64_t count = std::int64_t{height} * width;
    bool is_grey = true;
    for (std::int64_t i = 0; i < wanted * count && is_grey; ++i)
      is_grey = loaded[i] == loaded[i - i % wanted];
    ArrayView view(loaded, {3, height, width});
    view.strides = {1, std::int64_t{wanted} * width, wanted};
    view.shape[0] = is_grey ? 1 : 3;
    return copy_to(view, Device::cpu()).reshaped({view.shape.begin() + (is_grey ? 1 : 0), view.shape.end()});
  };
  return stbi_is_16_bit_from_memory(first, length) != 0
             ? planar(stbi_load_16_from_memory(first, length, &width, &height, &channels, wanted))
             : planar(stbi_load_from_memory(first, length, &width, &height, &channels, wanted));
}

std::string encode_picture(PictureFormat format, const std::vector<std::uint8_t>& pixels, int height,
                           int width) {
  const auto channels = static_cast<int>(std::ssize(pixels) / height / width);
  if (format == PictureFormat::bmp && channels == 1) return grey_bmp(pixels, height, width);
  std::string bytes;
  const auto append = [](void* to, void* part, int count) {
    static_cast<std::string*>(to)->append(static_cast<const char*>(part), count);
  };
  const int done =
      format == PictureFormat::png
          ? stbi_write_png_to_func(append, &bytes, width, height, channels, pixels.data(), width * channels)
          : stbi_write_bmp_to_func(append, &bytes, width, height, channels, pixels.data());
  if (done == 0) throw MemoryError("cannot encode the picture");
  return bytes;
}

}  // namespace wavefold::io
