#include "workflows/offsets/plot.hpp"

#include <algorithm>
#include <cmath>

#include "core/magnitudes.hpp"
#include "core/portable.hpp"
#include "offsets/pair_text.hpp"
#include "offsets/part.hpp"
#include "workflows/plots/svg.hpp"

namespace wavefold::workflows {
namespace {

using offsets::Offset;
using Color = std::array<float, 3>;
using Ramp = std::array<Color, 5>;

constexpr Ramp kBlueToRed{{{30, 70, 160}, {120, 170, 215}, {245, 245, 240}, {235, 150, 110}, {170, 25, 40}}};
constexpr Ramp kDarkToLight{{{60, 10, 90}, {55, 85, 140}, {35, 145, 140}, {100, 200, 95}, {250, 230, 40}}};
constexpr double kSpace = 24;
constexpr double kMapSide = 250;
constexpr double kHeading = 20;
constexpr double kLegend = 46;

/// The range of the finite values, without the share `tail` at each end.
struct Range {
  double low = 0;
  double high = 1;

  Range(std::vector<float> values, double tail) {
    std::erase_if(values, [](float value) { return !std::isfinite(value); });
    if (values.empty()) return;
    std::ranges::sort(values);
    const auto cut = static_cast<std::size_t>(tail * static_cast<double>(values.size()));
    low = values[cut];
    high = values[values.size() - 1 - cut];
  }

  [[nodiscard]] double level(double value) const {
    return high > low ? std::clamp((value - low) / (high - low), 0.0, 1.0) : 0.5;
  }
};

void paint(std::uint8_t* pixel, const Ramp& ramp, double level) {
  const int below = std::min(static_cast<int>(level * 4), 3);
  for (int c = 0; c < 3; ++c)
    pixel[c] = static_cast<std::uint8_t>(
        std::lerp(ramp.at(below).at(c), ramp.at(below + 1).at(c), level * 4 - below));
}

/// The reference's mean magnitude over bins; of a stack, its first layer's.
struct Backdrop {
  Pair extent;
  Pair bin;
  Pair size;
  std::vector<std::uint8_t> grey;

  Backdrop(const Source& image, const std::vector<double>& nodata)
      : extent(offsets::plane_size(image.shape)),
        bin{ceil_div(extent.row, 700), ceil_div(extent.col, 700)},
        size{ceil_div(extent.row, bin.row), ceil_div(extent.col, bin.col)} {
    std::vector<float> means(size.row * size.col);
    std::vector<float> counts(means.size());
    const int slab = std::max(1, (1 << 23) / extent.col);
    for (int top = 0; top < extent.row; top += slab) {
      const int rows = std::min(slab, extent.row - top);
      const Box box = image.shape.size() == 3 ? Box{{0, top, 0}, {1, rows, extent.col}}
                                              : Box{{top, 0}, {rows, extent.col}};
      const Array values = to_host(real_or_magnitudes(image.read(box)));
      const float* next = values.data();
      for (int y = top; y < top + rows; ++y) {
        for (int x = 0; x < extent.col; ++x, ++next) {
          if (!std::isfinite(*next) || std::ranges::count(nodata, *next) > 0) continue;
          means[y / bin.row * size.col + x / bin.col] += *next;
          counts[y / bin.row * size.col + x / bin.col] += 1;
        }
      }
    }
    std::ranges::transform(means, counts, means.begin(), std::divides{});
    const Range range(means, 0.01);
    for (const float mean : means)
      grey.push_back(std::isnan(mean) ? 0 : static_cast<std::uint8_t>(255 * range.level(mean)));
  }
};

class OffsetPlot {
 public:
  OffsetPlot(svg::Drawing& drawing, const OffsetResult& result, Backdrop backdrop)
      : drawing_(drawing), result_(result), backdrop_(std::move(backdrop)) {}

  /// One arrow for each part of the frame.
  void arrows(svg::Frame frame) const {
    const RowCol<double> zoom{frame.height / backdrop_.extent.row, frame.width / backdrop_.extent.col};
    const auto every = [](double spacing) { return static_cast<int>(std::ceil(18 / spacing)); };
    const Pair skip = result_.options.grid.skip;
    const Pair nth = result_.is_regular() ? Pair{every(skip.row * zoom.row), every(skip.col * zoom.col)}
                                          : Pair{1, ceil_div(static_cast<int>(cells()), 2000)};
    const double usual = std::max(
        Range(values([&](std::int64_t i) { return std::hypot(result_.best(i).row, result_.best(i).col); }),
              0.1)
            .high,
        1e-3);
    const double scale =
        (result_.is_regular() ? 1.2 * std::min(nth.row * skip.row * zoom.row, 30.0) : 25) / usual;
    std::string path;
    for (std::int64_t i = 0; i < cells(); ++i) {
      const int columns = result_.is_regular() ? result_.field.shape.col : static_cast<int>(cells());
      if (i / columns % nth.row != 0 || i % columns % nth.col != 0 || std::isnan(result_.best(i).row))
        continue;
      const Pair at = result_.field.matches[i].center();
      path += arrow(frame.x + at.col * zoom.col, frame.y + at.row * zoom.row,
                    result_.best(i).as<double>() * scale);
    }
    const double key = svg::round_length(1.5 * usual);
    const double bottom = frame.y + frame.height + 16;
    const auto stroke = [&](const std::string& lines, const char* color, double width) {
      drawing_.add("path", {{"d", lines},
                            {"fill", "none"},
                            {"stroke-linecap", "round"},
                            {"stroke", color},
                            {"stroke-width", width}});
    };
    drawing_.text(
        frame.x, frame.y - 6,
        result_.filtered ? "Offsets without outliers, over the reference" : "Offsets over the reference",
        svg::Font::bold);
    drawing_.image(frame, backdrop_.grey, backdrop_.size.row, backdrop_.size.col);
    stroke(path, "black", 2.8);
    stroke(path, "#fd3", 1.3);
    stroke(arrow(frame.x, bottom, {0, key * scale}), "black", 1.3);
    drawing_.text(frame.x + key * scale + 8, bottom + 4, formatted("{} px", key), svg::Font::small);
  }

  /// The maps of the offsets, and then those of their quality.
  void map(int index, svg::Frame frame) const {
    if (index < 2) return component(index, frame);
    if (index == 2) return speed(frame);
    if (index == 5) return reasons(frame);
    const auto quality = values([&](std::int64_t i) {
      const offsets::Estimate& estimate = result_.field.matches[i].estimate;
      if (!result_.is_matched(i)) return NAN;
      return index == 3 ? estimate.peak
                        : std::sqrt((estimate.covariance.rows + estimate.covariance.columns) / 2);
    });
    colored(frame, index == 3 ? "Peak correlation" : "Standard error (px)", quality, Range(quality, 0.05),
            kDarkToLight);
  }

 private:
  [[nodiscard]] std::int64_t cells() const { return std::ssize(result_.field.matches); }

  template <class Get>
  [[nodiscard]] std::vector<float> values(const Get& get) const {
    std::vector<float> all(cells());
    for (std::int64_t i = 0; i < cells(); ++i) all[i] = get(i);
    return all;
  }

  void component(int axis, svg::Frame frame) const {
    const auto along =
        values([&](std::int64_t i) { return axis == 0 ? result_.best(i).row : result_.best(i).col; });
    Range range(along, 0.01);
    const bool has_both_signs = range.low < 0 && range.high > 0;
    if (has_both_signs) range.low = -(range.high = std::max(-range.low, range.high));
    colored(frame, axis == 0 ? "Down (px)" : "Across (px)", along, range,
            has_both_signs ? kBlueToRed : kDarkToLight);
  }

  void speed(svg::Frame frame) const {
    const auto& velocities = result_.velocities;
    const auto speeds = values([&](std::int64_t i) {
      const Offset offset = result_.best(i);
      return velocities ? static_cast<float>(velocities->speed(i, offset))
                        : std::hypot(offset.row, offset.col);
    });
    Range range(speeds, 0.01);
    range.low = 0;
    colored(frame, velocities ? "Speed (m/day)" : "Distance (px)", speeds, range, kDarkToLight);
  }

  void reasons(svg::Frame frame) const {
    constexpr std::array<std::array<std::uint8_t, 3>, 6> kColors{
        {{}, {0, 0, 0}, {230, 159, 0}, {86, 180, 233}, {213, 94, 0}, {204, 121, 167}}};
    cells_over_backdrop(frame, "Why windows failed", [&](std::int64_t i, std::uint8_t* pixel) {
      if (!result_.is_matched(i))
        std::ranges::copy(kColors.at(static_cast<int>(result_.field.matches[i].estimate.status)), pixel);
    });
    const offsets::StatusCounts counts = result_.field.counts();
    const int in_row = std::max(static_cast<int>(frame.width / 100), 2);
    for (int status = 1, shown = 0; status < std::ssize(counts); ++status) {
      if (counts.at(status) == 0) continue;
      const Pair place{shown / in_row, shown % in_row};
      const double x = frame.x + place.col * frame.width / in_row;
      const double y = frame.y + frame.height + 6 + 13 * place.row;
      const auto [red, green, blue] = kColors.at(status);
      drawing_.add("rect", {{"x", x},
                            {"y", y},
                            {"width", 8.0},
                            {"height", 8.0},
                            {"fill", formatted("#{:02x}{:02x}{:02x}", red, green, blue)}});
      drawing_.text(x + 11, y + 8, formatted("{} {}", counts.at(status), offsets::kStatusNames.at(status)),
                    svg::Font::small);
      ++shown;
    }
  }

  /// Wild vectors are shortened, so that they do not hide the others.
  static std::string arrow(double x, double y, RowCol<double> step) {
    const double length = std::max(std::hypot(step.row, step.col), 1e-9);
    step = step * std::min(1.0, 60 / length);
    const auto [down, across] = step * std::min(0.4, 5 / std::min(length, 60.0));
    return formatted("M{:.1f} {:.1f}l{:.1f} {:.1f}m{:.1f} {:.1f}l{:.1f} {:.1f}l{:.1f} {:.1f}", x, y, step.col,
                     step.row, down / 2 - across, -across / 2 - down, across - down / 2, down + across / 2,
                     -down / 2 - across, across / 2 - down);
  }

  /// Lets `color` change each pixel of each window's cell.
  void cells_over_backdrop(svg::Frame frame, const std::string& name,
                           const std::function<void(std::int64_t cell, std::uint8_t* pixel)>& color) const {
    const Pair size = backdrop_.size;
    const Pair cell =
        result_.is_regular() ? result_.options.grid.skip : max(result_.options.window, backdrop_.bin * 8);
    const auto binned = [&](Pair at) {
      return min(max({at.row / backdrop_.bin.row, at.col / backdrop_.bin.col}, Pair{}), size);
    };
    std::vector<std::uint8_t> pixels;
    for (const std::uint8_t grey : backdrop_.grey) pixels.insert(pixels.end(), 3, 64 + grey / 3);
    for (std::int64_t i = 0; i < cells(); ++i) {
      const Pair corner = result_.field.matches[i].center() - cell / 2;
      const Pair end = binned(corner + cell);
      for (int y = binned(corner).row; y < end.row; ++y) {
        for (int x = binned(corner).col; x < end.col; ++x) color(i, &pixels[3 * (y * size.col + x)]);
      }
    }
    drawing_.text(frame.x, frame.y - 6, name, svg::Font::bold);
    drawing_.image(frame, pixels, size.row, size.col);
  }

  /// With a colour bar.
  void colored(svg::Frame frame, const std::string& name, const std::vector<float>& of_cells, Range range,
               const Ramp& ramp) const {
    cells_over_backdrop(frame, name, [&](std::int64_t i, std::uint8_t* pixel) {
      if (!std::isnan(of_cells[i])) paint(pixel, ramp, range.level(of_cells[i]));
    });
    constexpr int kSteps = 64;
    std::vector<std::uint8_t> bar(3 * kSteps);
    for (int i = 0; i < kSteps; ++i) paint(&bar[3 * i], ramp, i / (kSteps - 1.0));
    const double top = frame.y + frame.height + 6;
    const auto number = [](double value) { return formatted("{:.3g}", value); };
    drawing_.image({frame.x, top, frame.width, 8}, bar, 1, kSteps);
    drawing_.text(frame.x, top + 21, number(range.low), svg::Font::small);
    drawing_.text(frame.x + frame.width, top + 21, number(range.high), svg::Font::small,
                  {{"text-anchor", "end"}});
  }

  svg::Drawing& drawing_;
  const OffsetResult& result_;
  Backdrop backdrop_;
};

}  // namespace

std::string offsets_figure(const std::string& title, const OffsetResult& result, const Source& reference) {
  svg::Drawing drawing;
  const OffsetPlot plot(drawing, result, Backdrop(reference, result.field.settings.nodata[0]));
  const double aspect =
      std::clamp(1.0 * result.field.reference_size.row / result.field.reference_size.col, 0.4, 1.7);
  const RowCol<double> map{kMapSide * std::min(aspect, 1.0), kMapSide / std::max(aspect, 1.0)};
  const double top = 76;
  const double height = 2 * map.row + kHeading + kLegend;
  const double left = 2 * kSpace + height / aspect;
  drawing.text(kSpace, 28, title, svg::Font::title);
  drawing.text(
      kSpace, 46,
      formatted(
          "{} windows of {}, {} estimator. Grey: no reliable offset. Colour bars leave out the extremes.",
          offsets::pair_text(result.field.shape), offsets::pair_text(result.options.window),
          offsets::kEstimators.name(result.field.estimator)),
      svg::Font::faint);
  plot.arrows({kSpace, top, height / aspect, height});
  for (int index = 0; index < 6; ++index) {
    const Pair place{index / 3, index % 3};
    plot.map(index, {left + place.col * (map.col + kSpace), top + place.row * (map.row + kHeading + kLegend),
                     map.col, map.row});
  }
  return drawing.finish(std::ceil(left + 3 * (map.col + kSpace)), std::ceil(top + height + kLegend));
}

}  // namespace wavefold::workflows
