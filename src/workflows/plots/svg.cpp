#include "workflows/plots/svg.hpp"

#include <cmath>

#include "core/text.hpp"
#include "io/pictures.hpp"
#include "io/xml.hpp"

namespace wavefold::workflows::svg {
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

void set(pugi::xml_node element, const Attributes& attributes) {
  for (const auto& [name, value] : attributes) io::set_attribute(element, name, value);
}

Attributes place_of(Frame frame) {
  return {{"x", frame.x}, {"y", frame.y}, {"width", frame.width}, {"height", frame.height}};
}

Attributes style_of(Font font) {
  switch (font) {
    case Font::title: return {{"font-size", 16}};
    case Font::bold: return {{"font-weight", "bold"}};
    case Font::small: return {{"font-size", 12}};
    case Font::faint: return {{"font-size", 12}, {"fill", "#555"}};
    default: return {};
  }
}

}  // namespace

Attribute::Attribute(const char* key, double number) : Attribute(key, formatted("{}", number)) {}

Drawing::Drawing() : root_(io::add_element(document_, "svg")) {
  set(root_, {{"xmlns", "http://www.w3.org/2000/svg"}, {"xmlns:xlink", "http://www.w3.org/1999/xlink"}});
  add("rect", {{"width", "100%"}, {"height", "100%"}, {"fill", "white"}});
}

void Drawing::add(const char* element, const Attributes& attributes, const Attributes& style) {
  const pugi::xml_node node = io::add_element(root_, element);
  set(node, attributes);
  set(node, style);
}

void Drawing::rectangle(Frame frame, const Attributes& style) { add("rect", place_of(frame), style); }

void Drawing::text(double x, double y, const std::string& words, Font font, const Attributes& style) {
  const pugi::xml_node node = io::add_element(root_, "text", io::legible(words));
  set(node, {{"x", x}, {"y", y}});
  set(node, style_of(font));
  set(node, style);
}

void Drawing::image(Frame frame, const std::vector<std::uint8_t>& pixels, int height, int width) {
  const std::string png = io::encode_picture(io::PictureFormat::png, pixels, height, width);
  add("image", place_of(frame),
      {{"preserveAspectRatio", "none"},
       {"image-rendering", "optimizeSpeed"},
       {"style", "image-rendering:pixelated"},
       {"xlink:href", "data:image/png;base64," + base64(png)}});
}

std::string Drawing::finish(double width, double height) {
  set(root_, {{"width", width},
              {"height", height},
              {"viewBox", formatted("0 0 {} {}", width, height)},
              {"font-family", "sans-serif"},
              {"font-size", 14}});
  return io::xml_text(document_);
}

double round_length(double length) {
  const double power = std::pow(10, std::floor(std::log10(length)));
  return power * (length >= 5 * power ? 5 : (length >= 2 * power ? 2 : 1));
}

}  // namespace wavefold::workflows::svg
