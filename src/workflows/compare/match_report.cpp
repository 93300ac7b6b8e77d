#include "workflows/compare/match_report.hpp"

#include <algorithm>
#include <cmath>

namespace wavefold::workflows {
namespace {

/// Of a volume's means over cubes of `bin` voxels, times `sign`. It reads a plane at a time.
Projection projection_of(const Source& volume, int bin, float sign) {
  const engine::Extent size = engine::extent_of(volume.shape);
  const auto bins = per_axis([&](int length) { return std::min(bin, length); }, size);
  const auto binned = per_axis(std::divides{}, size, bins);
  Projection projection(engine::shape_of(binned, 3));
  const float factor = sign / static_cast<float>(voxel_count(bins));
  const Array means({1, binned.y, binned.x});
  for (int z = 0; z < binned.z * bins.z; ++z) {
    CancelScope::poll();
    if (z % bins.z == 0) std::fill_n(means.data(), means.size(), 0.0F);
    const std::size_t axes = volume.shape.size();
    const Array plane = to_host(
        volume.read({engine::shape_of({z, 0, 0}, axes), engine::shape_of({1, size.y, size.x}, axes)}));
    for (std::int64_t y = 0; y < std::int64_t{binned.y} * bins.y; ++y) {
      for (int x = 0; x < binned.x * bins.x; ++x)
        means.data()[y / bins.y * binned.x + x / bins.x] += factor * plane.data()[y * size.x + x];
    }
    if ((z + 1) % bins.z == 0) projection.add(means, {z / bins.z, 0, 0});
  }
  return projection;
}

Panel panel_with_picks(std::string label, const Source& volume, int bin, float factor,
                       const compare::Search& search, std::array<double, 3> voxel_size) {
  for (double& size : voxel_size) size *= bin;
  Panel panel{std::move(label), projection_of(volume, bin, factor), voxel_size};
  for (const compare::Pick& pick : search.picks.kept) {
    Mark& mark = panel.marks.emplace_back(Mark{.position = {}, .radius = search.diameter / 2 / bin});
    std::ranges::transform(pick.position, mark.position.begin(),
                           [&](double at) { return (at + 0.5) / bin - 0.5; });
  }
  return panel;
}

/// The counts are drawn as their square roots, so that a few picks show beside much noise.
Chart histogram_of(const compare::Picks& picks) {
  constexpr int kBins = 40;
  std::vector<double> kept(picks.kept.size());
  std::ranges::transform(picks.kept, kept.begin(), &compare::Pick::score);
  const double low = 0.7 * picks.cutoff - 0.01;
  double high = 1.3 * picks.cutoff + 0.01;
  for (const auto* scores : {&std::as_const(kept), &picks.rejected_scores}) {
    for (const double score : *scores) high = std::max(high, 1.03 * score);
  }
  double most = 2;
  const auto steps = [&](const char* label, const std::vector<double>& scores, const char* color) {
    std::array<double, kBins> counts{};
    for (const double score : scores)
      ++counts.at(static_cast<int>(std::clamp((score - low) / (high - low) * kBins, 0.0, kBins - 1.0)));
    Chart::Line line{.label = label, .x = {}, .y = {}, .color = color};
    for (int edge = 1; edge <= 2 * kBins; ++edge) {
      line.x.push_back(std::lerp(low, high, static_cast<double>(edge >> 1) / kBins));
      most = std::max(most, line.y.emplace_back(std::sqrt(counts.at((edge - 1) / 2))));
    }
    return line;
  };
  const std::vector lines{steps("Rejected", picks.rejected_scores, "#8a8a8a"),
                          steps("Picked", kept, "#d9480f")};
  Chart chart{.x = {"Score", low, high}, .y = {"Candidates", 0, 1.05 * most}, .lines = lines};
  chart.y.ticks.clear();
  const auto highest = static_cast<int>(most);
  const auto step = static_cast<int>(std::ceil(most / 5));
  for (int root = 0; root <= highest; root += step)
    chart.y.ticks.push_back({1.0 * root, formatted("{}", root * root)});
  chart.lines.push_back({"Cut-off", {picks.cutoff, picks.cutoff}, {0, chart.y.high}, "#1c7ed6", 1.5, true});
  return chart;
}

Json values_of(const SearchedTomogram& tomogram, std::optional<double> pixel_size) {
  const compare::Search& search = tomogram.search;
  const io::TiltFile tilts = tomogram.tilts.value_or(io::TiltFile{});
  return {{"picks", search.picks.kept.size()},
          {"cutoff", search.picks.cutoff},
          {"noise", search.picks.noise},
          {"sigma", search.voxels > 0 ? Json(search.sigma) : Json()},
          {"radius", search.picks.distance},
          {"diameter", pixel_size ? Json(search.diameter * *pixel_size) : Json()},
          {"contrast", compare::kContrasts.name(search.picks.contrast)},
          {"ctf", tilts.defocus.empty() ? Json() : Json(compare::kCtfs.name(search.picks.ctf))},
          {"precision", precision_text(search.used_float16)},
          {"whitened", search.picks.whitened},
          {"tilts",
           {{"angles", json_of(tilts.angles)},
            {"dose", json_of(tilts.dose)},
            {"defocus", json_of(tilts.defocus)}}},
          {"rotations", search.rotations.size()},
          {"rotate_mask", search.rotated_mask},
          {"workers", json_of(search.workers)},
          {"blocks", search.blocks}};
}

std::string summary_of(const SearchedTomogram& tomogram) {
  const compare::Picks& picks = tomogram.search.picks;
  std::string text = formatted("\n{}: {}", tomogram.name, counted(std::ssize(picks.kept), "pick"));
  if (!picks.kept.empty()) {
    const auto [worst, best] = std::ranges::minmax(picks.kept, {}, &compare::Pick::score);
    text += formatted(" with scores from {:.3g} down to {:.3g}, in {} contrast", best.score, worst.score,
                      picks.contrast == compare::Contrast::same ? "the template's" : "inverted");
  }
  text += formatted("; the cut-off is {:.3g}", picks.cutoff);
  if (picks.whitened) text += "; the tomogram was whitened";
  return picks.ctf == compare::Ctf::none ? text : text + "; the CTF is " + compare::kCtfs.name(picks.ctf);
}

}  // namespace

void draw_search(Figure& figure, const SearchedTomogram& tomogram, const Source& score, const Maps& maps) {
  const compare::Search& search = tomogram.search;
  const auto voxel_size = maps.info_for(score.shape).voxel_size;
  const int bin = std::max(1, static_cast<int>(search.diameter / 5));  // lifts particles out of the noise
  const bool is_inverted = search.picks.contrast == compare::Contrast::inverted;
  figure.charts.emplace(figure.rows.size(), histogram_of(search.picks));
  figure.rows.push_back(
      {panel_with_picks(tomogram.file.name().filename().string() + (is_inverted ? ", inverted" : ""),
                        tomogram.file.source(), bin, is_inverted ? -1 : 1, search, voxel_size),
       panel_with_picks("Score", score, 1, 1, search, voxel_size)});
  figure.rows.back().front().saturated = 0.04;  // gold is many times as dense as a particle
}

Report report_of_matching(Job& job, std::span<const SearchedTomogram> tomograms, const TemplateFile& particle,
                          std::optional<double> pixel_size) {
  Json peaks = Json::array();
  Json each = Json::array();
  std::string lines;
  for (const SearchedTomogram& tomogram : tomograms) {
    for (const compare::Pick& pick : tomogram.search.picks.kept)
      peaks.push_back({{"position_xyz", pick.position},
                       {"score", pick.score},
                       {"significance", pick.significance},
                       {"tomogram", each.size()}});
    each.push_back(values_of(tomogram, pixel_size));
    lines += summary_of(tomogram);
  }
  Json values{{"output", json_of(job.output)}};
  values.update(each.front());
  values.update({{"picks", peaks.size()},
                 {"peaks", peaks},
                 {"template_origin", json_of(particle.origin)},
                 {"seconds", job.seconds()}});
  if (each.size() > 1) values["tomograms"] = each;
  const compare::Search& search = tomograms.front().search;
  return job.finish(
      values, formatted("Wrote {} to {}{}\ntemplate  {:.3g} {} wide{}\ntime      {} for {} on {}",
                        counted(std::ssize(peaks), "pick"), job.output_text(), lines,
                        search.diameter * pixel_size.value_or(1), pixel_size ? "Å" : "voxels",
                        particle.origin.empty() ? "" : ", " + particle.origin, duration_text(job.seconds()),
                        counted(std::ssize(search.rotations), "rotation"), search.workers[0].name()));
}

}  // namespace wavefold::workflows
