#include "io/cryo/tilts.hpp"

#include <algorithm>
#include <ctime>
#include <iomanip>
#include <map>
#include <numeric>
#include <sstream>

#include "core/numbers.hpp"
#include "io/number_table.hpp"
#include "io/text_file.hpp"
#include "io/xml.hpp"

namespace wavefold::io {
namespace {

using Lines = std::vector<std::string_view>;

constexpr std::string_view kSpaces = " \t\r\n";

std::vector<double> tilt_numbers(std::string_view text, std::string_view what, const Path& path) {
  std::vector<double> numbers;
  for (const std::string_view word : words_of(text, kSpaces))
    numbers.push_back(tilt_number(word, what, path));
  return numbers;
}

void require_one_for_each(const TiltFile& tilts, std::size_t count, std::string_view plural,
                          const Path& path) {
  if (count > 0 && count != tilts.angles.size())
    fail(path, "it has {}, but {} {}", counted(std::ssize(tilts.angles), "tilt"), count, plural);
}

/// Warp's angles have the other sign.
TiltFile warp_tilts(const Path& path) {
  pugi::xml_document document;
  parse_xml(document, read_bytes(path), path);
  const pugi::xml_node root = document.child("TiltSeries");
  if (!root) fail(path, "it is XML, but not Warp's TiltSeries");
  TiltFile all{.angles = tilt_numbers(root.child_value("Angles"), "an angle", path),
               .dose = tilt_numbers(root.child_value("Dose"), "a dose", path)};
  std::map<int, double> nodes;
  for (const pugi::xml_node node : root.child("GridCTF").children("Node"))
    nodes[node.attribute("Z").as_int()] =
        1e4 * tilt_number(node.attribute("Value").value(), "a defocus", path);
  for (const auto& [image, defocus] : nodes) all.defocus.push_back(defocus);
  if (all.defocus.size() == 1) all.defocus.resize(all.angles.size(), all.defocus[0]);
  const std::vector<std::string_view> uses = words_of(root.child_value("UseTilt"), kSpaces);
  require_one_for_each(all, all.dose.size(), "doses", path);
  require_one_for_each(all, all.defocus.size(), "defoci", path);
  require_one_for_each(all, uses.size(), "values of UseTilt", path);

  const auto parameter = [&](const char* name) -> std::optional<double> {
    const pugi::xml_node node = root.child("CTF").find_child_by_attribute("Param", "Name", name);
    return node ? std::optional(tilt_number(node.attribute("Value").value(), name, path)) : std::nullopt;
  };
  TiltFile used{.voltage = parameter("Voltage"),
                .spherical_aberration = parameter("Cs"),
                .amplitude_contrast = parameter("Amplitude"),
                .has_phase_plate = parameter("PhaseShift").value_or(0) != 0};
  for (std::size_t i = 0; i < all.angles.size(); ++i) {
    if (!uses.empty() && lowercase(std::string(uses[i])) == "false") continue;
    used.angles.push_back(-all.angles[i]);
    if (!all.dose.empty()) used.dose.push_back(all.dose[i]);
    if (!all.defocus.empty()) used.defocus.push_back(all.defocus[i]);
  }
  return used;
}

/// A number that grows with SerialEM's date and time, such as "30-Nov-15  15:21:38".
std::optional<std::array<int, 6>> moment_of(std::string_view text) {
  std::tm time{};
  std::istringstream stream{std::string(text)};
  if (!(stream >> std::get_time(&time, "%d-%b-%Y %H:%M:%S"))) return {};
  return std::array{time.tm_year, time.tm_mon, time.tm_mday, time.tm_hour, time.tm_min, time.tm_sec};
}

/// Its `Defocus` is the microscope's setting, and no measurement.
TiltFile serialem_tilts(const Lines& lines, const Path& path) {
  TiltFile tilts;
  std::vector<double> exposures;
  std::vector<std::array<int, 6>> moments;
  std::size_t sections = 0;
  for (const std::string_view line : lines) {
    const std::size_t equals = std::min(line.find('='), line.size() - 1);
    const std::string_view key = trimmed(line.substr(0, equals));
    const std::string_view value = trimmed(line.substr(equals + 1));
    sections += key == "[ZValue" ? 1 : 0;
    if (key == "Voltage") tilts.voltage = tilt_number(value, key, path);
    if (sections == 0) continue;
    if (key == "TiltAngle") tilts.angles.push_back(tilt_number(value, key, path));
    if (key == "ExposureDose") exposures.push_back(tilt_number(value, key, path));
    if (const auto moment = key == "DateTime" ? moment_of(value) : std::nullopt) moments.push_back(*moment);
  }
  require_one_for_each(tilts, sections, "sections", path);
  require_one_for_each(tilts, exposures.size(), "doses", path);
  // Without times, the sections are in the order of exposure, unless they have been sorted by angle.
  const bool is_sorted =
      std::ranges::is_sorted(tilts.angles) || std::ranges::is_sorted(tilts.angles, std::greater{});
  if (moments.size() != exposures.size() && is_sorted) return tilts;
  if (moments.size() != exposures.size()) moments.assign(exposures.size(), {});
  std::vector<std::size_t> order(exposures.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t image) { return std::pair(moments[image], image); });
  tilts.dose.resize(order.size());
  for (double sum = 0; const std::size_t image : order)
    tilts.dose[image] = std::exchange(sum, sum + exposures[image]);
  return tilts;
}

/// The table goes on to the next comment, which starts that of the patches.
TiltFile aretomo_tilts(std::span<const std::string_view> lines, const Path& path) {
  const std::vector<std::string_view> heading = words_of(lines.front().substr(1), kSpaces);
  const auto column = std::ranges::find(heading, "TILT") - heading.begin();
  if (column == std::ssize(heading)) fail(path, "its heading has no column TILT");
  TiltFile tilts;
  for (const std::string_view line : lines.subspan(1)) {
    if (line.starts_with('#')) break;
    const std::vector<double> row = tilt_numbers(line, "a cell", path);
    if (row.size() != heading.size())
      fail(path, "the row \"{}\" has {} values, but the heading has {}", line, row.size(), heading.size());
    tilts.angles.push_back(row[column]);
  }
  return tilts;
}

/// A row has the first and the last of some views, their angles, and the defocus in nm. Version 3 starts with
/// a row of flags.
TiltFile imod_tilts(std::span<const std::string_view> lines, const Path& path) {
  constexpr unsigned kAstigmatism = 1;
  constexpr unsigned kPhaseShift = 4;
  constexpr double kMostViews = 1e4;
  const std::vector<double> first = tilt_numbers(lines.front(), "a cell", path);
  const bool has_flags = first.size() == 6 && first.back() == 3;
  const unsigned flags = has_flags ? static_cast<unsigned>(std::clamp(first[0], 0.0, 255.0)) : 0;
  const std::size_t last = (flags & kAstigmatism) != 0 ? 5 : 4;
  std::map<int, std::pair<double, double>> views;
  for (const std::string_view line : lines.subspan(has_flags ? 1 : 0)) {
    const std::vector<double> row = tilt_numbers(line, "a cell", path);
    if (row.size() <= last || row[0] < 0 || row[1] < row[0] || row[1] > kMostViews)
      fail(path, "the row \"{}\" does not have two views, their angles and a defocus, as IMOD's do", line);
    for (auto view = static_cast<int>(row[0]); view <= row[1]; ++view)
      views[view] = {std::lerp(row[2], row[3], (view - row[0]) / std::max(row[1] - row[0], 1.0)),
                     5 * (row[4] + row[last])};
  }
  TiltFile tilts{.has_phase_plate = (flags & kPhaseShift) != 0};
  for (const auto& [view, values] : views) {
    tilts.angles.push_back(values.first);
    tilts.defocus.push_back(values.second);
  }
  return tilts;
}

/// How many numbers a line has between blanks; 0 if it has anything else.
std::size_t count_of_numbers(std::string_view line) {
  const std::vector<std::string_view> words = words_of(line, kSpaces);
  return std::ranges::all_of(words, [](std::string_view word) { return number_in(word).has_value(); })
             ? words.size()
             : 0;
}

TiltFile any_tilts(const Path& path, const std::string& series) {
  const std::string text = read_text(path);
  Lines lines = words_of(text, "\r\n");
  std::ranges::transform(lines, lines.begin(), trimmed);
  std::erase(lines, "");
  if (lines.empty()) fail(path, "it is empty, but tilts are needed");
  const auto starting = [&](std::string_view start) {
    return std::ranges::find_if(lines, [&](std::string_view line) { return line.starts_with(start); });
  };
  if (lines.front().starts_with('<')) return warp_tilts(path);
  if (starting("data_") != lines.end()) return read_star_tilts(path, series);
  if (starting("[ZValue") != lines.end()) return serialem_tilts(lines, path);
  if (const auto heading = starting("# SEC"); heading != lines.end())
    return aretomo_tilts({heading, lines.end()}, path);
  if (const std::size_t count = count_of_numbers(lines.front()); count == 5 || count == 6)
    return imod_tilts(lines, path);
  TiltFile tilts;
  if (std::ranges::all_of(lines, [](std::string_view line) {
        return count_of_numbers(line) == 2 || count_of_numbers(line) == 3;
      })) {
    for (const std::string_view line : lines)
      tilts.angles.push_back(tilt_numbers(line, "an angle", path).front());
    // The first column may be a numbering.
    const double start = tilts.angles.front();
    if ((start == 0 || start == 1) && std::ranges::adjacent_find(tilts.angles, [](double a, double b) {
                                        return b != a + 1;
                                      }) == tilts.angles.end())
      fail(path,
           "its first column counts from {}; keep only the angles, or give their column the heading \"tilt\"",
           start);
    return tilts;
  }
  for (const auto& row : read_positions(path, {{{"tilt"}, {"angle"}, {"tilt_angle"}}}))
    tilts.angles.push_back(row[0]);
  return tilts;
}

}  // namespace

double tilt_number(std::string_view text, std::string_view what, const Path& path) {
  const auto number = number_in(text);
  if (!number) fail(path, "{} is \"{}\", but a number is needed", what, text);
  return *number;
}

std::string series_name(const std::string& name) {
  std::string_view rest = std::string_view(name).substr(name.find_last_of("/\\") + 1);
  const auto drop_end = [&](std::string_view end) {
    const bool has_it = rest.size() > end.size() && rest.ends_with(end);
    if (has_it) rest.remove_suffix(end.size());
    return has_it;
  };
  for (const char* extension : {".gz", ".tomostar", ".mrc", ".rec", ".st"}) drop_end(extension);
  if (const std::size_t start = rest.rfind('_'); start != std::string_view::npos && start > 0 &&
                                                 rest.ends_with("Apx") &&
                                                 number_in(rest.substr(start + 1, rest.size() - start - 4)))
    rest = rest.substr(0, start);
  for (const char* suffix : {"_Vol", "_rec", ".mrc"}) drop_end(suffix);
  if (rest.size() > 4 && rest.starts_with("rec_")) rest.remove_prefix(4);
  return std::string(rest);
}

bool is_other_series(const std::string& name, const std::string& series) {
  std::array both{series_name(name), series};
  if (series.empty() || both[0] == both[1]) return false;
  for (std::string& one : both)
    std::erase_if(one, [](char letter) { return letter >= '0' && letter <= '9'; });
  return both[0] == both[1];
}

TiltFile read_tilts(const Path& path, const std::string& series) {
  TiltFile tilts = any_tilts(path, series);
  if (tilts.angles.empty()) fail(path, "it has no tilts");
  const auto [least, most] = std::ranges::minmax(tilts.angles);
  if (least < -90 || most > 90 || least == most)
    fail(path, "its angles run from {} to {}, but a range within -90 to 90 is needed", least, most);
  for (std::vector<double>* values : {&tilts.dose, &tilts.defocus}) {
    if (std::ranges::count(*values, 0.0) == std::ssize(*values)) values->clear();  // not measured
  }
  if (tilts.defocus.empty()) return tilts;
  if (std::ranges::max(tilts.defocus) < 0)
    fail(path, "its defoci are all negative, but underfocus must be positive");
  if (tilts.other_files.empty() && is_other_series(path.stem(), series))
    fail(
        path,
        R"(by its name it has the defoci of another series than "{}"; `tomogram_name` gives the tomogram's series)",
        series);
  return tilts;
}

}  // namespace wavefold::io
