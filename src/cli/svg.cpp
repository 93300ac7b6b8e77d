#include "cli/svg.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/png.hpp"
#include "core/text.hpp"

namespace wavefold::cli::svg {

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
      "xlink:href='",
      png_address(pixels, height, width), "'/>\n");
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
