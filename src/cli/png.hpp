#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace wavefold::cli {

/// Why this build cannot draw; empty if it can.
std::string png_unavailable_reason();

/// A data: address that holds a picture as PNG. Pixels have one byte for grey, or three for colour.
std::string png_address(const std::vector<std::uint8_t>& pixels, int height, int width);

}  // namespace wavefold::cli
