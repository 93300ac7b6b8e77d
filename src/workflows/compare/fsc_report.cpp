#include "workflows/compare/fsc_report.hpp"

#include <algorithm>
#include <cmath>

#include "io/xml.hpp"
#include "wavefold/star.hpp"
#include "workflows/plots/chart.hpp"

namespace wavefold::workflows {

std::vector<double> FscReport::half_bit() const {
  return result.corrected.half_bit(static_cast<int>(compare::symmetry_group(symmetry).size()), filling);
}

std::vector<double> FscReport::frequencies() const {
  std::vector<double> all = result.corrected.frequency;
  for (double& frequency : all) frequency /= pixel_size.value_or(1);
  return all;
}

std::string FscReport::length_text(double voxels) const {
  return formatted("{:.2f}{}", voxels * pixel_size.value_or(1), pixel_size ? " Å" : " voxels");
}

std::vector<std::pair<std::string, compare::Resolution>> FscReport::resolutions(
    const compare::Curve& curve) const {
  return {{"0.143", curve.resolution(0.143)},
          {"0.5", curve.resolution(0.5)},
          {"half_bit", curve.resolution(half_bit())}};
}

Json FscReport::json() const {
  const double unit = pixel_size.value_or(1);
  const auto described = [&](const compare::Curve& curve) {
    Json all;
    for (const auto& [level, found] : resolutions(curve)) {
      all[level] = {{"resolution", unit * found.at_shell},
                    {"interpolated", unit * found.interpolated},
                    {"shell", found.shell},
                    {"nyquist_limited", !found.crosses},
                    {"last_crossing", found.last_crossing ? Json(unit * *found.last_crossing) : Json()}};
    }
    return all;
  };
  Json report{{"resolution", unit * result.corrected.resolution().at_shell},
              {"unit", pixel_size ? "angstrom" : "voxel"},
              {"pixel_size", json_of(pixel_size)},
              {"levels", described(result.corrected)},
              {"frequency", result.corrected.frequency},
              {"correlation", result.corrected.correlation},
              {"count", result.corrected.count}};
  if (is_masked()) {
    report.update({{"mask", mask_name},
                   {"uses_mask", result.uses_mask},
                   {"masked_resolution", result.masked_resolution},
                   {"unmasked_levels", described(result.unmasked)},
                   {"unmasked", result.unmasked.correlation},
                   {"masked", result.masked.correlation},
                   {"randomized", result.randomized_from ? Json(result.randomized.correlation) : Json()},
                   {"randomized_from", json_of(result.randomized_from)}});
  }
  if (result.sharpened.map.size() > 0) report["bfactor"] = result.sharpened.bfactor;
  return report;
}

std::string FscReport::summary() const {
  std::string text;
  const auto add = [&](const std::string& name, const std::string& value) {
    text += formatted("{}{:<12}{}", text.empty() ? "" : "\n", name, value);
  };
  const auto described = [&](const compare::Resolution& found) {
    if (!found.crosses)
      return formatted("{}, Nyquist-limited: the curve never falls below the level",
                       length_text(found.at_shell));
    if (found.shell == 0) return std::string("none: the first shell is below the level");
    return formatted("{} ({} interpolated){}", length_text(found.at_shell), length_text(found.interpolated),
                     found.last_crossing
                         ? "; the curve recovers, and last crosses at " + length_text(*found.last_crossing)
                         : "");
  };
  for (const auto& [level, found] : resolutions(result.corrected))
    add(level == "half_bit" ? "half-bit" : "FSC " + level, described(found));
  if (is_masked()) {
    const std::string with_mask = length_text(result.masked_resolution / pixel_size.value_or(1));
    add("mask", formatted("{} with it and {} without; the {} curve is used", with_mask,
                          length_text(result.unmasked.resolution().at_shell),
                          result.uses_mask ? "masked" : "unmasked"));
  }
  if (const auto from = result.randomized_from)
    add("correction",
        formatted("phases are randomised from {}", length_text(1 / (*from * result.corrected.frequency[1]))));
  if (result.sharpened.map.size() > 0)
    add("B factor",
        formatted("{:.1f} Å²{}", result.sharpened.bfactor, result.sharpened.fit ? ", fitted" : ""));
  return text;
}

std::string FscReport::table() const {
  std::vector<std::pair<std::string, std::vector<double>>> columns{
      {pixel_size ? "per_angstrom" : "per_voxel", frequencies()},
      {"fsc", result.corrected.correlation},
      {"count", result.corrected.count},
      {"half_bit", half_bit()}};
  if (is_masked())
    columns.insert(columns.end(),
                   {{"unmasked", result.unmasked.correlation}, {"masked", result.masked.correlation}});
  if (result.randomized_from) columns.emplace_back("randomized", result.randomized.correlation);
  std::string text = "shell";
  for (const auto& column : columns) text += "\t" + column.first;
  for (std::size_t shell = 0; shell < columns[0].second.size(); ++shell) {
    text += formatted("\n{}", shell);
    for (const auto& column : columns) text += formatted("\t{:.8g}", column.second[shell]);
  }
  return text + "\n";
}

std::string FscReport::star() const {
  constexpr double kOrigin = 999;  // the resolution that stands for shell 0
  constexpr double kSphereShare = 0.476;
  const std::vector<double> frequency = frequencies();
  const double gain = kSphereShare / result.mask_fraction;
  io::StarBlock general{.name = "general", .labels = {}, .is_loop = false};
  general.set(0, "rlnFinalResolution", std::isfinite(result.resolution) ? result.resolution : kOrigin);
  general.set(0, "rlnBfactorUsedForSharpening", result.sharpened.bfactor);
  general.set(0, "rlnUnfilteredMapHalf1", halves[0].string());
  general.set(0, "rlnUnfilteredMapHalf2", halves[1].string());
  if (is_masked()) {
    general.set(0, "rlnParticleBoxFractionSolventMask", gain);
    general.set(0, "rlnMaskName", mask_name);
  }
  if (const auto from = result.randomized_from)
    general.set(0, "rlnRandomiseFrom", 1 / (*from * frequency[1]));
  if (const auto fit = result.sharpened.fit) {
    general.set(0, "rlnFittedSlopeGuinierPlot", fit->slope);
    general.set(0, "rlnFittedInterceptGuinierPlot", fit->intercept);
    general.set(0, "rlnCorrelationFitGuinierPlot", fit->correlation);
  }

  io::StarBlock table{.name = "fsc", .labels = {}};
  for (std::size_t shell = 0; shell < frequency.size(); ++shell) {
    const double unmasked = result.unmasked.correlation[shell];
    table.set(shell, "rlnSpectralIndex", formatted("{}", shell));
    table.set(shell, "rlnResolution", shell > 0 ? frequency[shell] : 1 / kOrigin);
    table.set(shell, "rlnAngstromResolution", shell > 0 ? 1 / frequency[shell] : kOrigin);
    table.set(shell, "rlnFourierShellCorrelationCorrected", result.corrected.correlation[shell]);
    if (is_masked())
      table.set(shell, "rlnFourierShellCorrelationParticleMaskFraction",
                gain * unmasked / (1 + (gain - 1) * std::abs(unmasked)));
    table.set(shell, "rlnFourierShellCorrelationUnmaskedMaps", unmasked);
    if (is_masked())
      table.set(shell, "rlnFourierShellCorrelationMaskedMaps", result.masked.correlation[shell]);
    if (result.randomized_from)
      table.set(shell, "rlnCorrectedFourierShellCorrelationPhaseRandomizedMaskedMaps",
                result.randomized.correlation[shell]);
  }
  return io::star_text({general, table});
}

std::string FscReport::xml() const {
  pugi::xml_document document;
  const pugi::xml_node curve = io::add_element(document, "fsc");
  io::set_attribute(curve, "title", result.uses_mask ? "Mask-corrected FSC" : "Unmasked FSC");
  io::set_attribute(curve, "xaxis", "Resolution (A-1)");
  io::set_attribute(curve, "yaxis", "Correlation Coefficient");
  const std::vector<double> frequency = frequencies();
  for (std::size_t shell = 0; shell < frequency.size(); ++shell) {
    const pugi::xml_node point = io::add_element(curve, "coordinate");
    io::add_element(point, "x", formatted("{}", frequency[shell]));
    io::add_element(point, "y", formatted("{}", result.corrected.correlation[shell]));
  }
  return io::xml_text(document);
}

std::string FscReport::svg(const std::vector<double>& truth) const {
  const std::vector<double> x = frequencies();
  double least = -0.1;
  for (const compare::Curve* curve :
       {&result.unmasked, &result.masked, &result.randomized, &result.corrected}) {
    for (std::size_t shell = 1; shell < curve->correlation.size(); ++shell)
      least = std::min(least, std::max(-1.0, curve->correlation[shell]) - 0.03);
  }
  Chart chart{.x = {pixel_size ? "Spatial frequency (1/Å)" : "Spatial frequency (1/voxel)", 0, x.back()},
              .y = {has_rings ? "Fourier ring correlation" : "Fourier shell correlation", least, 1.05}};
  chart.top.title = pixel_size ? "Resolution (Å)" : "Resolution (voxels)";
  for (const Chart::Tick& tick : chart.x.ticks)
    chart.top.ticks.push_back({tick.at, tick.at > 0 ? formatted("{:.3g}", 1 / tick.at) : "∞"});
  for (const double level : {0.0, 0.143, 0.5}) {
    chart.lines.push_back({"", {0, x.back()}, {level, level}, "#999", 0.75, level > 0});
    if (level > 0) chart.notes.push_back({level < 0.5 ? 0 : x.back(), level, formatted("{}", level)});
  }
  // Shell 0 holds only the means. The colours are Okabe and Ito's, which the colour-blind can tell apart.
  const auto add = [&](const std::string& label, const std::vector<double>& y, const std::string& color,
                       double width, bool dashed = false) {
    chart.lines.push_back({label, {x.begin() + 1, x.end()}, {y.begin() + 1, y.end()}, color, width, dashed});
  };
  add("Half-bit level", half_bit(), "#CC79A7", 1, true);
  if (!truth.empty()) add("Expected, unmasked", truth, "#56B4E9", 5);
  if (result.randomized_from) add("Random phases", result.randomized.correlation, "#D55E00", 1.5);
  if (is_masked() && (result.randomized_from || !result.uses_mask))
    add("Masked", result.masked.correlation, "#0072B2", 1.5);
  if (result.uses_mask) add("Unmasked", result.unmasked.correlation, "#009E73", 1.5);
  add(!result.uses_mask ? "Unmasked" : (result.randomized_from ? "Corrected" : "Masked"),
      result.corrected.correlation, "black", 2.25);
  if (const compare::Resolution found = result.corrected.resolution(); found.shell > 0) {
    chart.lines.push_back({length_text(found.at_shell) + (found.crosses ? " at 0.143" : ", Nyquist limit"),
                           {x[found.shell], x[found.shell]},
                           {least, result.corrected.correlation[found.shell]},
                           "black",
                           1,
                           true});
  }
  svg::Drawing drawing;
  chart.draw(drawing, {75, 55, 480, 335});
  return drawing.finish(790, 450);
}

}  // namespace wavefold::workflows
