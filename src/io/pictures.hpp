#pragma once

// PNG, BMP and JPEG, through stb.

#include <string>

#include "io/file.hpp"

namespace wavefold::io {

bool has_picture_magic(std::string_view head);
/// [y, x], or [c, y, x] if its red, green and blue differ anywhere; uint8 or uint16. Transparency is dropped.
Array read_picture(const Path& path);

enum class PictureFormat : std::uint8_t { png, bmp };

/// The bytes of a file. Pixels have one byte for grey, or three for colour.
std::string encode_picture(PictureFormat format, const std::vector<std::uint8_t>& pixels, int height,
                           int width);

/// The pixels of a real [y, x] or [3, y, x] array on the host, with each channel stretched to 0 to 255
/// unless it is uint8.
std::vector<std::uint8_t> stretched(const ArrayView& image);

}  // namespace wavefold::io
