#pragma once

// The pieces of every figure.

#include <cstdint>
#include <pugixml.hpp>
#include <string>
#include <vector>

namespace wavefold::workflows::svg {

struct Frame {
  double x;
  double y;
  double width;
  double height;
};

struct Attribute {
  Attribute(const char* key, std::string text) : name(key), value(std::move(text)) {}
  Attribute(const char* key, double number);

  const char* name;
  std::string value;
};

using Attributes = std::vector<Attribute>;

enum class Font : std::uint8_t { plain, title, bold, small, faint };

class Drawing {
 public:
  Drawing();

  void add(const char* element, const Attributes& attributes, const Attributes& style = {});
  void rectangle(Frame frame, const Attributes& style = {});
  /// `words` may be any bytes.
  void text(double x, double y, const std::string& words, Font font = Font::plain,
            const Attributes& style = {});
  /// Pixels have one byte for grey, or three for colour.
  void image(Frame frame, const std::vector<std::uint8_t>& pixels, int height, int width);
  /// Gives the file's text.
  std::string finish(double width, double height);

 private:
  pugi::xml_document document_;
  pugi::xml_node root_;
};

/// The largest of 1, 2 and 5 times a power of ten that is within `length`.
double round_length(double length);

}  // namespace wavefold::workflows::svg
