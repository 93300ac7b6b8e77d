#include "workflows/plots/chart.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"

namespace wavefold::workflows {
namespace {

svg::Attributes style_of(const Chart::Line& line) {
  svg::Attributes style{
      {"fill", "none"}, {"stroke-linejoin", "round"}, {"stroke", line.color}, {"stroke-width", line.width}};
  if (line.dashed) style.emplace_back("stroke-dasharray", "5 4");
  return style;
}

}  // namespace

std::vector<Chart::Tick> Chart::round_ticks(double low, double high) {
  std::vector<Tick> ticks;
  const double step = svg::round_length((high - low) / 4);
  for (auto i = std::llround(std::ceil(low / step - 1e-9));
       static_cast<double>(i) * step <= high + 1e-9 * step; ++i)
    ticks.push_back({static_cast<double>(i) * step, formatted("{}", static_cast<double>(i) * step)});
  return ticks;
}

void Chart::draw(svg::Drawing& drawing, svg::Frame frame) const {
  const double right = frame.x + frame.width;
  const double bottom = frame.y + frame.height;
  const auto across = [&](double value) {
    return frame.x + frame.width * (value - x.low) / (x.high - x.low);
  };
  const auto down = [&](double value) {
    return bottom - frame.height * std::clamp((value - y.low) / (y.high - y.low), 0.0, 1.0);
  };
  const auto centered = [&](double at, double height, const std::string& words) {
    drawing.text(at, height, words, svg::Font::plain, {{"text-anchor", "middle"}});
  };
  const auto stroke = [&](double x1, double y1, double x2, double y2,
                          const svg::Attributes& style = {{"stroke", "black"}}) {
    drawing.add("line", {{"x1", x1}, {"y1", y1}, {"x2", x2}, {"y2", y2}}, style);
  };

  for (const Tick& tick : x.ticks) {
    stroke(across(tick.at), bottom, across(tick.at), bottom + 5);
    centered(across(tick.at), bottom + 20, tick.label);
  }
  for (const Tick& tick : top.ticks) {
    stroke(across(tick.at), frame.y, across(tick.at), frame.y - 5);
    centered(across(tick.at), frame.y - 10, tick.label);
  }
  constexpr double kDigitWidth = 9;
  double labels_width = 4 * kDigitWidth;
  for (const Tick& tick : y.ticks) {
    labels_width = std::max(labels_width, kDigitWidth * static_cast<double>(tick.label.size()));
    stroke(frame.x - 5, down(tick.at), frame.x, down(tick.at));
    drawing.text(frame.x - 9, down(tick.at) + 5, tick.label, svg::Font::plain, {{"text-anchor", "end"}});
  }
  centered(frame.x + frame.width / 2, bottom + 42, x.title);
  centered(frame.x + frame.width / 2, frame.y - 31, top.title);
  drawing.text(-frame.y - frame.height / 2, frame.x - 14 - labels_width, y.title, svg::Font::plain,
               {{"text-anchor", "middle"}, {"transform", "rotate(-90)"}});

  double legend = frame.y - 10;
  for (const Line& line : lines) {
    std::string points;
    for (std::size_t i = 0; i < line.x.size(); ++i)
      points += formatted("{},{} ", across(line.x[i]), down(line.y[i]));
    drawing.add("polyline", {{"points", points}}, style_of(line));
    if (line.label.empty()) continue;
    legend += 21;
    stroke(right + 14, legend, right + 40, legend, style_of(line));
    drawing.text(right + 47, legend + 5, line.label);
  }
  for (const Note& note : notes) {
    const bool is_at_right = across(note.x) > right - 70;
    drawing.text(across(note.x) + (is_at_right ? -7 : 7), std::max(down(note.y) - 7, frame.y + 16), note.text,
                 svg::Font::faint, {{"text-anchor", is_at_right ? "end" : "start"}});
  }
  drawing.rectangle(frame, {{"fill", "none"}, {"stroke", "black"}});
}

}  // namespace wavefold::workflows
