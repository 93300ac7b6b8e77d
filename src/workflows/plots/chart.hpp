#pragma once

// Line charts.

#include <string>
#include <vector>

#include "workflows/plots/svg.hpp"

namespace wavefold::workflows {

struct Chart {
  struct Tick {
    double at;
    std::string label;
  };
  struct Axis {
    std::string title;
    double low;
    double high;
    std::vector<Tick> ticks = round_ticks(low, high);
  };
  struct Line {
    std::string label;  ///< For the legend, if it is not empty.
    std::vector<double> x;
    std::vector<double> y;
    std::string color;
    double width = 1.5;
    bool dashed = false;
  };
  struct Note {
    double x;
    double y;
    std::string text;
  };

  Axis x;
  Axis y;
  std::vector<Line> lines{};
  std::vector<Note> notes{};
  Axis top{{}, 0, 1, {}};  ///< Other labels for x.

  static std::vector<Tick> round_ticks(double low, double high);
  /// The labels lie outside the frame, and the legend to its right.
  void draw(svg::Drawing& drawing, svg::Frame frame) const;
};

}  // namespace wavefold::workflows
