#include "cli/png.hpp"

#include "wavefold/error.hpp"

#ifdef WAVEFOLD_WITH_STB
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STBI_WRITE_NO_STDIO
#include <stb_image_write.h>
#endif

namespace wavefold::cli {

#ifdef WAVEFOLD_WITH_STB

namespace {

std::string base64(std::string_view bytes) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    const std::string_view group = bytes.substr(at, 3);
    unsigned bits = 0;
    for (std::size_t i = 0; i < 3; ++i)
      bits = bits << 8U | (i < group.size() ? static_cast<std::uint8_t>(group[i]) : 0U);
    for (std::size_t i = 0; i < 4; ++i) text += i <= group.size() ? kDigits[bits >> (18 - 6 * i) & 63U] : '=';
  }
  return text;
}

}  // namespace

std::string png_unavailable_reason() { return {}; }

std::string png_address(const std::vector<std::uint8_t>& pixels, int height, int width) {
  std::string png;
  const auto append = [](void* to, void* bytes, int count) {
    static_cast<std::string*>(to)->append(static_cast<const char*>(bytes), count);
  };
  const int channels = static_cast<int>(pixels.size()) / (height * width);
  if (stbi_write_png_to_func(append, &png, width, height, channels, pixels.data(), width * channels) == 0) {
    throw MemoryError("cannot encode the picture");
  }
  return "data:image/png;base64," + base64(png);
}

#else

std::string png_unavailable_reason() {
  return "pictures are left out of this build: install stb (libstb-dev) and build again";
}

std::string png_address(const std::vector<std::uint8_t>& /*pixels*/, int /*height*/, int /*width*/) {
  throw FileError(png_unavailable_reason());
}

#endif

}  // namespace wavefold::cli
