#pragma once

// The pieces of every figure.

#include <cstdint>
#include <string>
#include <vector>

namespace wavefold::cli::svg {

struct Frame {
  double x;
  double y;
  double width;
  double height;
};

/// `words` may be any bytes.
std::string text(double x, double y, const std::string& words, std::string_view style = {});
/// Pixels have one byte for grey, or three for colour.
std::string image(Frame frame, const std::vector<std::uint8_t>& pixels, int height, int width);
std::string document(double width, double height, const std::string& body);

/// The largest of 1, 2 and 5 times a power of ten that is within `length`.
double round_length(double length);

}  // namespace wavefold::cli::svg
