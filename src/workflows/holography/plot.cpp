#include "workflows/holography/plot.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "workflows/plots/chart.hpp"

namespace wavefold::workflows::holo {
namespace {

constexpr double kPanel = 420;
constexpr double kPanelGap = 20;

using Rgb = std::array<double, 3>;
constexpr std::array<Rgb, 2> kGreys{{{0, 0, 0}, {255, 255, 255}}};
constexpr std::array<Rgb, 5> kRising{
    {{20, 12, 70}, {50, 85, 150}, {35, 150, 140}, {130, 205, 80}, {253, 240, 130}}};
constexpr std::array<Rgb, 5> kCyclic{
    {{45, 20, 55}, {85, 115, 185}, {228, 220, 228}, {180, 90, 70}, {45, 20, 55}}};

ArrayView first_plane(const Array& planes) {
  return {planes.data<void>(), planes.dtype(), {planes.shape().end() - 2, planes.shape().end()}};
}

/// At no more than screen size. A wrapped phase is sampled, as its mean would mean nothing.
Picture reduced(const ArrayView& plane, bool averages) {
  const Array all = to_host(plane);
  const auto rows = static_cast<int>(plane.shape[0]);
  const auto columns = static_cast<int>(plane.shape[1]);
  const int bin = ceil_div(std::max(rows, columns), 840);
  Picture picture{ceil_div(rows, bin), ceil_div(columns, bin), {}};
  for (int i = 0; i < picture.height * picture.width; ++i) {
    const int samples = averages ? bin * bin : 1;
    double sum = 0;
    for (int j = 0; j < samples; ++j)
      sum += all.data()[std::int64_t{std::min(i / picture.width * bin + j / bin, rows - 1)} * columns +
                        std::min(i % picture.width * bin + j % bin, columns - 1)];
    picture.values.push_back(static_cast<float>(sum / samples));
  }
  return picture;
}

void colored(svg::Drawing& drawing, svg::Frame frame, const Picture& picture, std::span<const Rgb> colors,
             double low, double high) {
  std::vector<std::uint8_t> pixels;
  const auto last = static_cast<double>(colors.size() - 1);
  for (const double value : picture.values) {
    const double at =
        high > low && !std::isnan(value) ? last * std::clamp((value - low) / (high - low), 0.0, 1.0) : 0;
    const auto below = static_cast<std::size_t>(std::min(at, last - 1));
    for (int part = 0; part < (colors.size() > 2 ? 3 : 1); ++part)
      pixels.push_back(static_cast<std::uint8_t>(std::lround(
          std::lerp(colors[below][part], colors[below + 1][part], at - static_cast<double>(below)))));
  }
  drawing.image(frame, pixels, picture.height, picture.width);
}

/// With its colour bar below it.
void panel(svg::Drawing& drawing, svg::Frame frame, const std::string& label, const ArrayView& plane,
           std::span<const Rgb> colors) {
  const bool is_cyclic = colors.data() == kCyclic.data();
  const Picture picture = reduced(plane, !is_cyclic);
  std::vector<float> sorted = picture.values;
  std::erase_if(sorted, [](float value) { return std::isnan(value); });
  if (sorted.empty()) sorted = {0};
  std::ranges::sort(sorted);
  std::size_t spared = sorted.size() / 500;  // outliers, unless they are all that the picture has
  if (sorted[spared] == sorted[sorted.size() - 1 - spared]) spared = 0;
  const double low = is_cyclic ? -std::numbers::pi : sorted[spared];
  const double high = is_cyclic ? std::numbers::pi : sorted[sorted.size() - 1 - spared];

  Picture ramp{1, 64, {}};
  for (int i = 0; i < ramp.width; ++i) ramp.values.push_back(static_cast<float>(i));
  const double bar = frame.y + frame.height + 10;
  drawing.text(frame.x, frame.y - 7, label, svg::Font::bold);
  colored(drawing, frame, picture, colors, low, high);
  colored(drawing, {frame.x, bar, 160, 10}, ramp, colors, 0, ramp.width - 1);
  drawing.text(frame.x, bar + 24, formatted("{:.3g}", low), svg::Font::small);
  drawing.text(frame.x + 160, bar + 24, formatted("{:.3g}", high), svg::Font::small,
               {{"text-anchor", "end"}});
}

void focus_chart(svg::Drawing& drawing, svg::Frame frame, const holography::Focus& focus,
                 const std::string& metric) {
  const bool in_millimeters = std::max(-focus.depths.front(), focus.depths.back()) >= 1e3;
  const double unit = in_millimeters ? 1e3 : 1;
  std::vector<double> depths = focus.depths;
  for (double& depth : depths) depth /= unit;
  const auto [least, most] = std::ranges::minmax(focus.scores);
  const double margin = std::max({0.06 * (most - least), 1e-4 * most, 1e-30});
  Chart chart{.x = {in_millimeters ? "Depth (mm)" : "Depth (µm)", depths.front(), depths.back()},
              .y = {"", least - margin, most + margin}};
  chart.lines.push_back({"", depths, focus.scores, "#0072B2", 2});
  if (focus.verdict != holography::Verdict::none)
    chart.lines.push_back(
        {"", {focus.depth / unit, focus.depth / unit}, {chart.y.low, chart.y.high}, "black", 1, true});
  drawing.text(
      frame.x, frame.y - 7,
      formatted("Focus{}{}: {}{}", metric.empty() ? "" : " by ", metric,
                focus.verdict == holography::Verdict::none ? "none" : length_text(focus.depth),
                focus.at_end ? ", at an end"
                             : (focus.verdict == holography::Verdict::uncertain ? ", uncertain" : "")),
      svg::Font::bold);
  chart.draw(drawing, frame);
}

}  // namespace

HoloFigure HoloFigure::of(std::string title, const Array& planes, std::optional<RowCol<double>> pitch) {
  if (!is_complex(planes.dtype()))
    return {.title = std::move(title), .amplitude = planes, .pitch = pitch, .first_label = "Result"};
  const auto in = [&](holography::Form form) {
    return holography::in_form(first_plane(planes), form, {.device = Device::cpu()});
  };
  return {.title = std::move(title),
          .amplitude = in(holography::Form::amplitude),
          .phase = in(holography::Form::phase),
          .pitch = pitch};
}

void HoloFigure::add_spectrum(const Array& frame, const holography::Setting& setting) {
  if (!setting.carrier) return;
  const Array pixels = copy_to(to_host(first_plane(frame)), Device::cpu());
  const std::int64_t rows = pixels.shape()[0];
  const std::int64_t columns = pixels.shape()[1];
  const auto hann = [](std::int64_t index, std::int64_t length) {
    return std::pow(std::sin(std::numbers::pi * static_cast<double>(index) / static_cast<double>(length)), 2);
  };
  for (std::int64_t i = 0; i < pixels.size(); ++i) {
    float& value = pixels.data()[i];
    value = std::isnan(value)
                ? 0
                : static_cast<float>(value * hann(i / columns, rows) * hann(i % columns, columns));
  }
  const Execution on_cpu{.device = Device::cpu()};
  const Array moduli =
      holography::in_form(holography::fft(pixels, on_cpu), holography::Form::amplitude, on_cpu);
  spectrum = Array(moduli.shape());
  for (std::int64_t i = 0; i < moduli.size(); ++i)
    spectrum.data()[(i / columns + rows / 2) % rows * columns + (i + columns / 2) % columns] =
        2 * std::log10(moduli.data()[i] + 1e-30F);
  carrier = *setting.carrier;
  radius = setting.radius;
}

std::string HoloFigure::svg() const {
  const ArrayView plane = first_plane(amplitude);
  const RowCol<double> step = pitch.value_or(RowCol<double>{1, 1});
  const RowCol<double> extent{static_cast<double>(plane.shape[0]) * step.row,
                              static_cast<double>(plane.shape[1]) * step.col};
  const double zoom = kPanel / std::max(extent.row, extent.col);
  svg::Frame frame{kPanelGap, 62, extent.col * zoom, extent.row * zoom};
  svg::Drawing drawing;
  drawing.text(kPanelGap, 28, title, svg::Font::title);
  panel(drawing, frame, first_label, plane, kGreys);
  const double scale = svg::round_length(extent.col / 3);
  const double right = frame.x + std::max(frame.width, 320.0);
  drawing.rectangle({right - scale * zoom, frame.y + frame.height + 13, scale * zoom, 4});
  drawing.text(right, frame.y + frame.height + 34, pitch ? length_text(scale) : formatted("{} px", scale),
               svg::Font::small, {{"text-anchor", "end"}});
  frame.x = right + kPanelGap;
  if (phase.size() > 0) {
    const Array angles = to_host(first_plane(phase));
    const bool wraps = is_wrapped && std::any_of(angles.data(), angles.data() + angles.size(),
                                                 [](float angle) { return std::abs(angle) > 2; });
    panel(drawing, frame, is_wrapped ? "Phase (rad)" : "Unwrapped phase (rad)", angles,
          wraps ? kCyclic : kRising);
    frame.x += std::max(frame.width, 200.0) + kPanelGap;
  }
  double height = frame.height;
  if (spectrum.size() > 0) {
    constexpr double kSquare = 300;
    height = std::max(height, kSquare);
    panel(drawing, {frame.x, frame.y, kSquare, kSquare}, "Spectrum (log power), with the sideband", spectrum,
          kGreys);
    const auto place = [](double frequency) { return kSquare * (0.5 + std::remainder(frequency, 1.0)); };
    drawing.add(
        "circle",
        {{"cx", frame.x + place(carrier.col)}, {"cy", frame.y + place(carrier.row)}, {"r", kSquare * radius}},
        {{"fill", "none"}, {"stroke", "#f60"}, {"stroke-width", 1.5}});
    frame.x += kSquare + 2 * kPanelGap;
  }
  if (focus.depths.size() > 1) {
    height = std::max(height, 240.0);
    focus_chart(drawing, {frame.x + 65, frame.y, 330, height}, focus, metric);
    frame.x += 420;
  }
  return drawing.finish(std::max(frame.x, 2 * kPanelGap + 9.0 * static_cast<double>(title.size())),
                        std::ceil(frame.y + height + 55));
}

}  // namespace wavefold::workflows::holo
