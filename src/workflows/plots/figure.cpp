#include "workflows/plots/figure.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "workflows/plots/svg.hpp"

namespace wavefold::workflows {
namespace {

constexpr double kSide = 360;  // of the square that a view fits in
constexpr double kGap = 20;
constexpr double kLine = 22;
constexpr double kChartLegend = 100;

/// Black is the least value, and white that of a panel's saturated share.
struct GreyScale {
  float black = 0;
  float white = 0;
  float brightest = 0;
  double gamma;

  GreyScale(const Panel& panel, double power) : gamma(power) {
    std::vector<float> values = panel.projection.top().values;
    std::erase_if(values, [](float value) { return !std::isfinite(value); });
    if (values.empty()) return;
    std::ranges::sort(values);
    black = values.front();
    brightest = values.back();
    white =
        values[values.size() - 1 -
               (gamma < 1 ? 0
                          : static_cast<std::size_t>(panel.saturated * static_cast<double>(values.size())))];
    if (white == black) white = brightest;
  }

  void draw(svg::Drawing& drawing, const Picture& picture, svg::Frame frame) const {
    std::vector<std::uint8_t> pixels;
    for (const double value : picture.values) {
      const double level =
          value > black && white > black ? std::min(1.0, (value - black) / (white - black)) : 0;
      pixels.push_back(static_cast<std::uint8_t>(std::lround(255 * std::pow(level, gamma))));
    }
    drawing.image(frame, pixels, picture.height, picture.width);
  }
};

/// Draws a panel with its corner at (x, y), and returns where it ends below.
double draw(svg::Drawing& drawing, const Panel& panel, double gamma, double x, double y) {
  const auto [dz, dy, dx] = panel.voxel_size;
  const bool calibrated = dx > 0 && dy > 0;
  const engine::Extent extent = panel.projection.extent();
  const double pixel = calibrated ? dx : 1;
  const double width = extent.x * pixel;
  const double height = extent.y * (calibrated ? dy : 1);
  const double depth = extent.z * (calibrated && dz > 0 ? dz : pixel);
  const double zoom = kSide / std::max({width, height / 1.5, depth / 1.5});
  const GreyScale grey(panel, gamma);

  drawing.text(x, y += kLine, panel.label, svg::Font::bold);
  const auto view = [&](const Picture& picture, double length, const std::string& name, int down) {
    const double drawn = std::max(length * zoom, 4.0);
    grey.draw(drawing, picture, {x, y += 6, width * zoom, drawn});
    for (const Mark& mark : panel.marks) {
      const auto share = [&](int axis, int size) { return (mark.position.at(axis) + 0.5) / size; };
      drawing.add("circle",
                  {{"cx", x + width * zoom * share(0, extent.x)},
                   {"cy", y + drawn * share(down, down == 1 ? extent.y : extent.z)},
                   {"r", std::max(3.0, mark.radius * pixel * zoom)}},
                  {{"fill", "none"}, {"stroke", "#fd5"}, {"stroke-opacity", 0.8}});
    }
    if (drawn > kLine) drawing.text(x + 5, y + 15, name, svg::Font::small, {{"fill", "#fd5"}});
    y += drawn;
  };
  view(panel.projection.top(), height, "xy", 1);
  if (extent.z > 1) view(panel.projection.side(), depth, "xz", 2);
  const double bar = svg::round_length(width / 3);
  const std::string length = bar < 1 ? formatted("{} nm", 1000 * bar) : formatted("{} µm", bar);
  drawing.rectangle({x, y + 10, bar * zoom, 4});
  drawing.text(x + bar * zoom + 6, y += 16, calibrated ? length : formatted("{} px", bar), svg::Font::small);
  drawing.text(
      x, y += 16,
      formatted("black {:.5g}, white {:.5g}, maximum {:.5g}", grey.black, grey.white, grey.brightest),
      svg::Font::faint);
  return y;
}

}  // namespace

std::string channel_label(const io::ImageInfo& info, std::int64_t channel) {
  if (info.size('C') == 1) return {};
  const bool named = !info.channel_names.empty() && !info.channel_names.at(channel).empty();
  return named ? info.channel_names.at(channel) : formatted("channel {}", channel);
}

std::string Figure::svg() const {
  svg::Drawing drawing;
  drawing.text(kGap, kGap + 8, title, svg::Font::title);
  drawing.text(kGap, kGap + 26, gamma == 1 ? caption : formatted("{}, gamma {}", caption, gamma),
               svg::Font::faint);
  double bottom = kGap + 30;
  double width = 2 * kGap + std::max(kSide, 9.0 * static_cast<double>(title.size()));
  for (std::size_t number = 0; const auto& row : rows) {
    const double top = bottom;
    double x = kGap;
    for (const Panel& panel : row) {
      bottom = std::max(bottom, draw(drawing, panel, panel.gamma.value_or(gamma), x, top) + kGap / 2);
      x += kSide + kGap;
    }
    if (const auto chart = charts.find(number++); chart != charts.end()) {
      constexpr double kLabels = 80;
      const svg::Frame frame{x + kLabels, top + kLine + 6, kSide - kLabels, kSide - kLabels};
      chart->second.draw(drawing, frame);
      bottom = std::max(bottom, frame.y + frame.height + kLabels);
      x += kSide + kGap + kChartLegend;
    }
    width = std::max(width, x);
  }
  return drawing.finish(width, std::ceil(bottom + kGap / 2));
}

}  // namespace wavefold::workflows
