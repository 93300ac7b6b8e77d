#include <algorithm>
#include <set>

#include "core/numbers.hpp"
#include "io/cryo/tilts.hpp"
#include "io/text_file.hpp"
#include "wavefold/star.hpp"

namespace wavefold::io {
namespace {

/// Empty if there is no such column.
std::vector<double> numbers_of(const StarBlock& block, std::string_view label, const Path& path) {
  std::vector<double> numbers;
  if (const auto column = block.column(label)) {
    for (const auto& row : block.rows) numbers.push_back(tilt_number(row[*column], label, path));
  }
  return numbers;
}

std::optional<double> first_of(const StarBlock& block, std::string_view label, const Path& path) {
  const std::vector<double> numbers = numbers_of(block, label, path);
  return numbers.empty() ? std::nullopt : std::optional(numbers.front());
}

const StarBlock* block_with(const std::vector<StarBlock>& blocks, std::string_view label) {
  const auto found = std::ranges::find_if(blocks, [&](const StarBlock& block) { return block.has(label); });
  return found == blocks.end() ? nullptr : &*found;
}

/// Only the rows of one series. Without a name, the table must have just one.
template <class Matches>
StarBlock rows_of_series(StarBlock block, std::string_view label, const std::string& series,
                         const Matches& matches, const Path& path) {
  const auto column = block.column(label);
  if (!column) return block;
  std::set<std::string> names;
  for (const auto& row : block.rows) names.insert(row[*column]);
  if (series.empty() && names.size() == 1) return block;
  std::erase_if(block.rows, [&](const auto& row) { return !matches(row[*column]); });
  if (!block.rows.empty()) return block;
  if (names.empty()) fail(path, "it lists no tilt series");
  fail(path, "it has no row for the series \"{}\", but {}; `tomogram_name` gives the tomogram's name there",
       series,
       names.size() == 1
           ? formatted("only for \"{}\"", *names.begin())
           : formatted(R"({} others, from "{}" to "{}")", names.size(), *names.begin(), *names.rbegin()));
}

/// Of several series' blocks, the one with the name.
const StarBlock& block_of_series(const std::vector<StarBlock>& blocks, const char* label,
                                 const std::string& series, const Path& path) {
  std::vector<const StarBlock*> all;
  for (const StarBlock& block : blocks) {
    if (!block.has(label)) continue;
    if (series_name(block.name) == series) return block;
    all.push_back(&block);
  }
  if (all.size() > 1 || is_other_series(all.front()->name, series))
    fail(
        path,
        R"(it has no block for the series "{}", but one for "{}"; `tomogram_name` gives the tomogram's name there)",
        series, all.front()->name);
  return *all.front();
}

TiltFile relion_series(const std::vector<StarBlock>& blocks, const std::string& series, const Path& path) {
  const char* label =
      block_with(blocks, "rlnTomoYTilt") != nullptr ? "rlnTomoYTilt" : "rlnTomoNominalStageTiltAngle";
  if (block_with(blocks, label) == nullptr)
    fail(path,
         "it has no tilts: rlnTomoYTilt, rlnTomoNominalStageTiltAngle, rlnTomoTiltSeriesStarFile or "
         "tilt_angle is needed");
  const StarBlock* block = &block_of_series(blocks, label, series, path);
  TiltFile tilts{.angles = numbers_of(*block, label, path),
                 .dose = numbers_of(*block, "rlnMicrographPreExposure", path),
                 .defocus = numbers_of(*block, "rlnDefocusU", path)};
  if (const auto other = numbers_of(*block, "rlnDefocusV", path); !other.empty())
    std::ranges::transform(tilts.defocus, other, tilts.defocus.begin(),
                           [](double u, double v) { return u / 2 + v / 2; });
  tilts.has_phase_plate = first_of(*block, "rlnPhaseShift", path).value_or(0) != 0;
  return tilts;
}

/// RELION's names start from the project's folder, which holds the list or is the current one.
Path in_project(const std::string& name, const Path& list) {
  require_local(name, list);
  for (Path folder = absolute(list).lexically_normal(); folder.has_relative_path();) {
    folder = folder.parent_path();
    if (std::error_code ignored; is_regular_file(folder / name, ignored)) return folder / name;
  }
  return name;
}

/// A list of tomograms names each one's file, or else has their blocks too.
TiltFile relion_tomogram(const std::vector<StarBlock>& blocks, const StarBlock& all,
                         const std::string& series, const Path& path) {
  const StarBlock own = rows_of_series(
      all, "rlnTomoName", series, [&](const std::string& name) { return series_name(name) == series; }, path);
  if (own.rows.size() != 1)
    fail(path, "it has {} rows for the series \"{}\", but one is needed", own.rows.size(), series);
  const auto column = own.column("rlnTomoTiltSeriesStarFile");
  const Path file =
      column && block_with(blocks, "rlnTomoYTilt") == nullptr ? in_project(own.rows[0][*column], path) : path;
  TiltFile tilts =
      file == path ? relion_series(blocks, series, path) : relion_series(read_star(file), {}, file);
  tilts.voltage = first_of(own, "rlnVoltage", path);
  tilts.spherical_aberration = first_of(own, "rlnSphericalAberration", path);
  tilts.amplitude_contrast = first_of(own, "rlnAmplitudeContrast", path);
  tilts.pixel_size = first_of(own, "rlnTomoTiltSeriesPixelSize", path);
  tilts.other_files = {file};
  return tilts;
}

/// Its tomograms have numbers, which the last digits of a name give, before any binning such as "_bin4".
TiltFile stopgap_wedges(const StarBlock& all, const std::string& series, const Path& path) {
  std::string head = series.substr(0, series.rfind("_bin"));
  head.resize(head.find_last_of("0123456789") + 1);
  const std::optional<double> number = number_in(head.substr(head.find_last_not_of("0123456789") + 1));
  const StarBlock own = rows_of_series(
      all, "tomo_num", number ? series : "",
      [&](const std::string& text) { return number && number_in(text) == number; }, path);
  TiltFile tilts{.angles = numbers_of(own, "tilt_angle", path),
                 .dose = numbers_of(own, "exposure", path),
                 .defocus = numbers_of(own, "defocus", path),
                 .voltage = first_of(own, "voltage", path),
                 .spherical_aberration = first_of(own, "cs", path),
                 .amplitude_contrast = first_of(own, "amp_contrast", path),
                 .pixel_size = first_of(own, "pixelsize", path),
                 .has_phase_plate = first_of(own, "pshift", path).value_or(0) != 0};
  for (double& defocus : tilts.defocus) defocus *= 1e4;
  return tilts;
}

}  // namespace

TiltFile read_star_tilts(const Path& path, const std::string& series) {
  const std::vector<StarBlock> blocks = read_star(path);
  const auto list = std::ranges::find_if(blocks, [](const StarBlock& block) {
    return block.has("rlnTomoTiltSeriesStarFile") || (block.name == "global" && block.has("rlnTomoName"));
  });
  if (list != blocks.end()) return relion_tomogram(blocks, *list, series, path);
  if (const StarBlock* wedges = block_with(blocks, "tilt_angle"))
    return stopgap_wedges(*wedges, series, path);
  return relion_series(blocks, series, path);
}

}  // namespace wavefold::io
