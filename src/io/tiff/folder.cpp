// A folder with one TIFF file for each plane. The numbers that vary in the names are its axes.

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "core/devices.hpp"
#include "core/numbers.hpp"
#include "io/extras.hpp"
#include "io/formats.hpp"
#include "io/tiff/stack.hpp"

namespace wavefold::io {
namespace {

using namespace tiff;

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kLowerCase = "abcdefghijklmnopqrstuvwxyzµ";

struct Name {
  Path file;
  std::string pattern{};  ///< In lower case, with a slash for each number.
  std::vector<double> numbers{};
  std::string letters{};  ///< Of the axis that the word before each number names, or else "?".

  /// With `has_signs`, a hyphen before a number with a unit is its sign.
  explicit Name(Path path, bool has_signs = false) : file(std::move(path)) {
    static const std::map<std::string, char, std::less<>> axes{
        {"c", 'C'},    {"ch", 'C'},    {"channel", 'C'}, {"w", 'C'},     {"t", 'T'},    {"tp", 'T'},
        {"time", 'T'}, {"frame", 'T'}, {"z", 'Z'},       {"slice", 'Z'}, {"plane", 'Z'}};
    const std::string name = lowercase(file.stem().string());
    for (std::size_t at = 0, first = 0; at < name.size(); at = end_of_number(name, first)) {
      first = std::min(name.find_first_of(kDigits, at), name.size());
      const std::string_view before = std::string_view(name).substr(at, first - at);
      const bool is_negative =
          has_signs && before.ends_with('-') && has_unit(name, end_of_number(name, first));
      pattern += before.substr(0, before.size() - (is_negative ? 1 : 0));
      if (first == name.size()) break;
      const auto words = words_of(before, "_-.= ");
      const auto axis = axes.find(words.empty() ? "" : words.back());
      pattern += '/';
      letters += axis == axes.end() ? '?' : axis->second;
      numbers.push_back((is_negative ? -1 : 1) *
                        number_in(name.substr(first, end_of_number(name, first) - first)).value_or(0));
    }
  }

 private:
  static std::size_t after(const std::string& name, std::string_view run, std::size_t from) {
    return std::min(name.find_first_not_of(run, from), name.size());
  }

  static bool has_unit(const std::string& name, std::size_t end) {
    const std::size_t word = after(name, "_ ", end);
    const std::string unit = name.substr(word, after(name, kLowerCase, word) - word);
    return micrometers_per(unit) || seconds_per(unit);
  }

  /// A number has a fraction if a unit follows, as in "0.25um".
  static std::size_t end_of_number(const std::string& name, std::size_t first) {
    const std::size_t whole = after(name, kDigits, first);
    const std::size_t end = after(name, kDigits, whole + 1);
    return name[whole] == '.' && end > whole + 1 && has_unit(name, end) ? end : whole;
  }
};

std::vector<Path> list_files(const Path& folder) {
  std::vector<Path> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::string extension = extension_of(entry.path());
    const bool hidden = entry.path().filename().string().starts_with('.');
    if (!hidden && (extension == ".tif" || extension == ".tiff")) files.push_back(entry.path());
  }
  if (files.empty()) fail(folder, "this is a folder, and there are no .tif files in it");
  std::ranges::sort(files);
  return files;
}

void require_one_pattern(const std::vector<Name>& names) {
  std::map<std::string, int> counts;
  for (const Name& name : names) ++counts[name.pattern];
  const Name& usual =
      *std::ranges::max_element(names, {}, [&](const Name& name) { return counts[name.pattern]; });
  for (const Name& name : names) {
    if (name.pattern != usual.pattern)
      fail(name.file,
           "its name differs from {} in more than numbers, so it is not one of the folder's planes",
           usual.file.filename());
  }
}

/// One of the numbers in the names.
struct Counter {
  std::size_t place;
  char letter;
  std::vector<double> values;  ///< Rising, each once.

  /// The first value whose step is not the smallest, to within rounding.
  [[nodiscard]] std::optional<double> gap() const {
    double least = INFINITY;
    for (std::size_t i = 1; i < values.size(); ++i) least = std::min(least, values[i] - values[i - 1]);
    const auto found =
        std::ranges::adjacent_find(values, [&](double a, double b) { return b - a > 1.05 * least; });
    return found == values.end() || letter == 'C' ? std::nullopt : std::optional(*found);
  }
};

Shape shape_of(const std::vector<Counter>& counters) {
  Shape shape;
  for (const Counter& counter : counters) shape.push_back(std::ssize(counter.values));
  return shape;
}

/// Those that are axes. Among several, one that differs in every name, as a time stamp does, is none.
std::vector<Counter> axes_among(const std::vector<Name>& names) {
  std::vector<Counter> varying;
  for (std::size_t place = 0; place < names.front().numbers.size(); ++place) {
    std::set<double> values;
    for (const Name& name : names) values.insert(name.numbers[place]);
    if (values.size() > 1)
      varying.push_back({place, names.front().letters[place], {values.begin(), values.end()}});
  }
  const auto is_unique = [&](const Counter& counter) { return counter.values.size() == names.size(); };
  const auto without = [&](const auto& is_left_out) {
    std::vector<Counter> kept = varying;
    std::erase_if(kept, is_left_out);
    return kept;
  };
  const auto is_grid = [&](const std::vector<Counter>& counters) {
    return !counters.empty() && counters.size() < 4 && element_count(shape_of(counters)) == std::ssize(names);
  };
  auto named = without([](const Counter& counter) { return counter.letter == '?'; });
  auto repeating = without(is_unique);
  if (is_grid(repeating) && !is_grid(named)) return repeating;
  if (is_grid(named) && (named.size() > 1 || named[0].letter == 'Z' || !is_grid(repeating))) return named;
  if (is_grid(repeating) || std::ranges::count(repeating, '?', &Counter::letter) < std::ssize(repeating))
    return repeating;
  const auto rank = [&](const Counter& one) {
    return std::tuple(is_unique(one), one.letter == 'Z', !one.gap());
  };
  return varying.empty() ? varying : std::vector{*std::ranges::max_element(varying, {}, rank)};
}

/// Sorts the names, and gives the axes before Y and X.
ImageInfo arrange(std::vector<Name>& names, const Path& folder, const OpenOptions& options) {
  const std::vector<Counter> counters = axes_among(names);
  ImageInfo info{.shape = shape_of(counters)};
  const bool fills_grid = info.shape.size() < 4 && element_count(info.shape) == std::ssize(names);
  const auto key = [&](const Name& name) {
    std::vector<double> numbers;
    numbers.reserve(counters.size());
    for (const Counter& counter : counters) numbers.push_back(name.numbers[counter.place]);
    return fills_grid ? numbers : name.numbers;
  };
  std::ranges::sort(names, {}, key);
  if (const auto twin = std::ranges::adjacent_find(names, {}, key); twin != names.end())
    fail(twin->file, "it has the same numbers as {}, so their order is unknown", twin[1].file.filename());
  if (options.axes.size() == 3 || names.size() == 1) return {.shape = {std::ssize(names)}, .axes = "Z"};
  for (const Counter& counter : counters) info.axes += counter.letter;
  if (!fills_grid ||
      (counters.size() > 1 && info.axes.find('?') != std::string::npos && options.axes.empty())) {
    fail(folder, "several numbers vary in its {} names (they take {} values); {}", names.size(),
         shape_text(info.shape),
         fills_grid ? "name them with `axes`, as in CZYX"
                    : "some planes are missing, or else give `axes=\"ZYX\"`");
  }
  for (const Counter& counter : counters) {
    if (const auto gap = counter.gap(); gap && options.axes.empty())
      fail(folder, "the numbers in its names have a gap after {}; if no plane is missing, give `axes`",
           exact_text(*gap));
  }
  if (counters.size() > 1) return info;
  if (info.axes == "T" || info.axes == "C")
    warn(options.warning,
         formatted("the planes of {} are taken as Z, though their names suggest `axes=\"{}YX\"`", folder,
                   info.axes));
  return {.shape = info.shape, .axes = "Z"};
}

}  // namespace

std::unique_ptr<Reader> open_tiff_folder(const Path& folder, const OpenOptions& options) {
  const std::vector<Path> files = list_files(folder);
  if (const auto format = extra_format_of(files.front())) {
    if (files.size() == 1 || format->name == kNdTiff.name) return open(files.front(), options);
    fail(files.front(), "it is a whole image, and not a plane of its folder");
  }
  const Contents first = list_pages(files.front());
  if (stack_of(first, {.axes = options.axes}).files.size() >= files.size() && files.size() > 1)
    return open_tiff(files.front(), options);  // OME-XML lists them
  std::vector<Name> names(files.begin(), files.end());
  // A hyphen that only some names have is a minus.
  if (std::ranges::adjacent_find(names, std::not_equal_to{}, &Name::pattern) != names.end())
    for (Name& name : names) name = Name(name.file, true);
  require_one_pattern(names);
  Stack stack{.info = arrange(names, folder, options)};
  for (const Name& name : names) {
    const Stack one = stack_of(list_pages(name.file), {.axes = options.axes});
    if (const auto planes = element_count(one.info.shape); planes > 1) {
      fail(name.file, "it has {} planes, but each file of a folder must be one plane", planes);
    }
    if (stack.files.empty()) {
      stack.info.voxel_size = one.info.voxel_size;
      stack.has_color_table = one.has_color_table;
    }
    stack.planes.push_back({.file = stack.files.size(), .page = one.planes.front().page});
    stack.files.push_back(name.file);
  }
  return open_stack(std::move(stack), folder, options);
}

}  // namespace wavefold::io
