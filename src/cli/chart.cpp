#include "cli/chart.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"

namespace wavefold::cli {
namespace {

std::string stroke(double x0, double y0, double x1, double y1, std::string_view style) {
  return concat("<line x1='", x0, "' y1='", y0, "' x2='", x1, "' y2='", y1, "' ", style, "/>\n");
}

std::string style_of(const Chart::Line& line) {
  return concat("fill='none' stroke-linejoin='round' stroke='", line.color, "' stroke-width='", line.width,
                "'", line.dashed ? " stroke-dasharray='5 4'" : "");
}

}  // namespace

std::vector<Chart::Tick> Chart::round_ticks(double low, double high) {
  std::vector<Tick> ticks;
  const double step = svg::round_length((high - low) / 4);
  for (auto i = std::llround(std::ceil(low / step - 1e-9));
       static_cast<double>(i) * step <= high + 1e-9 * step; ++i)
    ticks.push_back({static_cast<double>(i) * step, concat(static_cast<double>(i) * step)});
  return ticks;
}

std::string Chart::draw(svg::Frame frame) const {
  constexpr std::string_view kBlack = "stroke='black'";
  const double right = frame.x + frame.width;
  const double bottom = frame.y + frame.height;
  const auto across = [&](double value) {
    return frame.x + frame.width * (value - x.low) / (x.high - x.low);
  };
  const auto down = [&](double value) {
    return bottom - frame.height * std::clamp((value - y.low) / (y.high - y.low), 0.0, 1.0);
  };
  const auto centered = [](double at, double height, const std::string& words) {
    return svg::text(at, height, words, "text-anchor='middle'");
  };

  std::string body;
  for (const Tick& tick : x.ticks)
    body += stroke(across(tick.at), bottom, across(tick.at), bottom + 5, kBlack) +
            centered(across(tick.at), bottom + 20, tick.label);
  for (const Tick& tick : top.ticks)
    body += stroke(across(tick.at), frame.y, across(tick.at), frame.y - 5, kBlack) +
            centered(across(tick.at), frame.y - 10, tick.label);
  for (const Tick& tick : y.ticks) {
    body += stroke(frame.x - 5, down(tick.at), frame.x, down(tick.at), kBlack) +
            svg::text(frame.x - 9, down(tick.at) + 5, tick.label, "text-anchor='end'");
  }
  body += centered(frame.x + frame.width / 2, bottom + 42, x.title) +
          centered(frame.x + frame.width / 2, frame.y - 31, top.title);
  body += svg::text(-frame.y - frame.height / 2, frame.x - 50, y.title,
                    "text-anchor='middle' transform='rotate(-90)'");

  double legend = frame.y - 10;
  for (const Line& line : lines) {
    body += "<polyline points='";
    for (std::size_t i = 0; i < line.x.size(); ++i)
      body += concat(across(line.x[i]), ",", down(line.y[i]), " ");
    body += concat("' ", style_of(line), "/>\n");
    if (line.label.empty()) continue;
    legend += 21;
    body += stroke(right + 14, legend, right + 40, legend, style_of(line)) +
            svg::text(right + 47, legend + 5, line.label);
  }
  for (const Note& note : notes) {
    const bool is_at_right = across(note.x) > right - 70;

    body +=
        svg::text(across(note.x) + (is_at_right ? -7 : 7), std::max(down(note.y) - 7, frame.y + 16),
                  note.text, concat("font-size='12' fill='#555'", is_at_right ? " text-anchor='end'" : ""));
  }
  return body + concat("<rect x='", frame.x, "' y='", frame.y, "' width='", frame.width, "' height='",
                       frame.height, "' fill='none' ", kBlack, "/>\n");
}

}  // namespace wavefold::cli
