#include "cli/svg.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "io/pictures.hpp"

namespace wavefold::cli::svg {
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

std::string text(double x, double y, const std::string& words, std::string_view style) {
  using nlohmann::json;
  const auto valid =
      json::parse(json(words).dump(-1, ' ', false, json::error_handler_t::replace)).get<std::string>();
  return concat("<text x='", x, "' y='", y, "' ", style, ">", xml_text(valid), "</text>\n");
}

std::string image(Frame frame, const std::vector<std::uint8_t>& pixels, int height, int width) {
  return concat(
      "<image x='", frame.x, "' y='", frame.y, "' width='", frame.width, "' height='", frame.height,
      "' preserveAspectRatio='none' image-rendering='optimizeSpeed' style='image-rendering:pixelated' "
      "xlink:href='data:image/png;base64,",
      base64(io::encode_picture(io::PictureFormat::png, pixels, height, width)), "'/>\n");
}

std::string document(double width, double height, const std::string& body) {
  return concat(
      "<svg xmlns='http://www.w3.org/2000/svg' xmlns:xlink='http://www.w3.org/1999/xlink' width='", width,
      "' height='", height, "' viewBox='0 0 ", width, " ", height,
      "' font-family='sans-serif' font-size='14'>\n<rect width='100%' height='100%' fill='white'/>\n", body,
      "</svg>\n");
}

double round_length(double length) {
  const double power = std::pow(10, std::floor(std::log10(length)));
  return power * (length >= 5 * power ? 5 : (length >= 2 * power ? 2 : 1));
}

}  // namespace wavefold::cli::svg
