#include "cli/figure.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <nlohmann/json.hpp>

#include "cli/png.hpp"
#include "core/text.hpp"

namespace wavefold::cli {
namespace {

constexpr double kSide = 360;  // of the square that a view fits in
constexpr double kGap = 20;
constexpr double kLine = 22;

/// Any bytes as XML character data.
std::string escaped(const std::string& text) {
  using nlohmann::json;
  const auto valid =
      json::parse(json(text).dump(-1, ' ', false, json::error_handler_t::replace)).get<std::string>();
  std::string out;
  for (const char c : valid) {
    if (c == '&' || c == '<' || c == '>') {
      out += concat("&#", int{c}, ";");
    } else {
      out += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
  }
  return out;
}

std::string text_at(double x, double y, const std::string& text, std::string_view style = {}) {
  return concat("<text x='", x, "' y='", y, "' ", style, ">", escaped(text), "</text>\n");
}

/// Black is the least value, and white all but the brightest thousandth, so that one hot spot hides nothing.
struct GreyScale {
  float black = 0;
  float white = 0;
  float brightest = 0;
  double gamma;

  GreyScale(const Projection& projection, double power) : gamma(power) {
    std::vector<float> values = projection.top().values;
    std::erase_if(values, [](float value) { return !std::isfinite(value); });
    if (values.empty()) return;
    std::ranges::sort(values);
    black = values.front();
    brightest = values.back();
    white = values[values.size() - 1 - (gamma < 1 ? 0 : values.size() / 1000)];
    if (white == black) white = brightest;
  }

  [[nodiscard]] std::string draw(const Picture& picture, double x, double y, double width,
                                 double height) const {
    std::vector<std::uint8_t> pixels;
    for (const double value : picture.values) {
      const double level =
          value > black && white > black ? std::min(1.0, (value - black) / (white - black)) : 0;
      pixels.push_back(static_cast<std::uint8_t>(std::lround(255 * std::pow(level, gamma))));
    }
    return concat(
        "<image x='", x, "' y='", y, "' width='", width, "' height='", height,
        "' preserveAspectRatio='none' image-rendering='optimizeSpeed' style='image-rendering:pixelated' "
        "xlink:href='",
        png_address(pixels, picture.height, picture.width), "'/>\n");
  }
};

/// The largest of 1, 2 and 5 times a power of ten that is within `length`.
double round_length(double length) {
  const double power = std::pow(10, std::floor(std::log10(length)));
  return power * (length >= 5 * power ? 5 : (length >= 2 * power ? 2 : 1));
}

/// Draws a panel with its corner at (x, y), and returns where it ends below.
double draw(const Panel& panel, double gamma, double x, double y, std::string& svg) {
  const auto [dz, dy, dx] = panel.voxel_size;
  const bool calibrated = dx > 0 && dy > 0;
  const engine::Extent extent = panel.projection.extent();
  const double pixel = calibrated ? dx : 1;
  const double width = extent.x * pixel;
  const double height = extent.y * (calibrated ? dy : 1);
  const double depth = extent.z * (calibrated && dz > 0 ? dz : pixel);
  const double zoom = kSide / std::max({width, height / 1.5, depth / 1.5});
  const GreyScale grey(panel.projection, gamma);

  svg += text_at(x, y += kLine, panel.label, "font-weight='bold'");
  const auto view = [&](const Picture& picture, double length, const std::string& name) {
    const double drawn = std::max(length * zoom, 4.0);
    svg += grey.draw(picture, x, y += 6, width * zoom, drawn);
    if (drawn > kLine) svg += text_at(x + 5, y + 15, name, "fill='#fd5' font-size='12'");
    y += drawn;
  };
  view(panel.projection.top(), height, "xy");
  if (extent.z > 1) view(panel.projection.side(), depth, "xz");
  const double bar = round_length(width / 3);
  svg += concat("<rect x='", x, "' y='", y + 10, "' width='", bar * zoom, "' height='4'/>\n");
  svg += text_at(x + bar * zoom + 6, y += 16, concat(bar, calibrated ? " µm" : " px"), "font-size='12'");
  svg += text_at(x, y += 16,
                 concat(std::setprecision(5), "black ", grey.black, ", white ", grey.white, ", maximum ",
                        grey.brightest),
                 "font-size='12' fill='#555'");
  return y;
}

}  // namespace

std::string channel_label(const io::ImageInfo& info, std::int64_t channel) {
  if (info.size('C') == 1) return {};
  const bool named = !info.channel_names.empty() && !info.channel_names.at(channel).empty();
  return named ? info.channel_names.at(channel) : concat("channel ", channel);
}

std::string Figure::svg() const {
  std::string body = text_at(kGap, kGap + 8, title, "font-size='16'");
  body += text_at(kGap, kGap + 26, concat("Maximum projections", gamma == 1 ? "" : concat(", gamma ", gamma)),
                  "font-size='12' fill='#555'");
  double bottom = kGap + 30;
  double width = 2 * kGap + std::max(kSide, 9.0 * static_cast<double>(title.size()));
  for (const auto& row : rows) {
    const double top = bottom;
    double x = kGap;
    for (const Panel& panel : row) {
      bottom = std::max(bottom, draw(panel, gamma, x, top, body) + kGap / 2);
      x += kSide + kGap;
    }
    width = std::max(width, x);
  }
  const double height = std::ceil(bottom + kGap / 2);
  return concat(
      "<svg xmlns='http://www.w3.org/2000/svg' xmlns:xlink='http://www.w3.org/1999/xlink' width='", width,
      "' height='", height, "' viewBox='0 0 ", width, " ", height,
      "' font-family='sans-serif' font-size='14'>\n<rect width='100%' height='100%' fill='white'/>\n", body,
      "</svg>\n");
}

}  // namespace wavefold::cli
