#include "cli/values.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <map>

#include "io/literals.hpp"

namespace wavefold::cli {
namespace {

int whole_from(std::string_view text, int least) {
  const double value = io::number_in(text).value_or(-1);
  require(value >= least && value <= INT_MAX && value == std::floor(value), "a whole number from ", least,
          " on is needed, not \"", text, "\"");
  return static_cast<int>(value);
}

}  // namespace

Path path_from(std::string_view text) {
  require(!text.empty(), "the path is empty");
  return text;
}

Path path_ending_in(std::string_view extension, std::string_view text) {
  require(lowercase(Path(text).extension().string()) == extension, "a name that ends in ", extension,
          " is needed, not \"", text, "\"");
  return text;
}

double number_from(std::string_view text) {
  const auto value = io::number_in(text);
  require(value.has_value(), "a number is needed, not \"", text, "\"");
  return value.value_or(0);
}

double positive_from(std::string_view text) {
  require(number_from(text) > 0, "a positive number is needed, not ", text);
  return number_from(text);
}

double non_negative_from(std::string_view text) {
  require(number_from(text) >= 0, "a number from 0 on is needed, not ", text);
  return number_from(text);
}

int count_from(std::string_view text) { return whole_from(text, 1); }
int index_from(std::string_view text) { return whole_from(text, 0); }

bool answer_from(std::string_view text) {
  require(text == "yes" || text == "no", "yes or no is needed, not \"", text, "\"");
  return text == "yes";
}

double length_from(std::string_view text) {
  const auto split = text.find_last_of("0123456789.") + 1;
  const auto value = io::number_in(text.substr(0, split));
  if (value == 0 && split == text.size()) return 0;
  const auto unit = io::micrometers_per(text.substr(split));
  require(value && unit, "a length with its unit (nm, um, mm or m) is needed, as in 532nm, not \"", text,
          "\"");
  // Dividing makes 130nm exactly 0.13.
  return unit < 1 ? value.value_or(0) / std::round(1 / unit.value_or(1))
                  : value.value_or(0) * unit.value_or(1);
}

double positive_length_from(std::string_view text) {
  require(length_from(text) > 0, "a positive length is needed, not ", text);
  return length_from(text);
}

std::int64_t bytes_from(std::string_view text) {
  static const std::map<std::string, double> units{
      {"b", 1},   {"kb", 1e3}, {"mb", 1e6},     {"gb", 1e9},     {"tb", 1e12},    {"k", 1e3},     {"m", 1e6},
      {"g", 1e9}, {"t", 1e12}, {"kib", 0x1p10}, {"mib", 0x1p20}, {"gib", 0x1p30}, {"tib", 0x1p40}};
  const auto split = text.find_last_of("0123456789.") + 1;
  const auto unit = units.find(lowercase(std::string(trimmed(text.substr(split)))));
  const double bytes =
      unit == units.end() ? 0 : unit->second * io::number_in(text.substr(0, split)).value_or(0);
  require(bytes >= 1 && bytes < 1e18, "a size with its unit is needed, as in 60MB or 8GB, not \"", text,
          "\"");
  return std::llround(bytes);
}

Shape shape_from(std::string_view text) {
  Shape shape;
  for (const std::string_view word : words_of(text, ",x")) shape.push_back(count_from(word));
  require(!shape.empty() && shape.size() <= 3, "1 to 3 sizes are needed, as in 31,41,41, not \"", text, "\"");
  return shape;
}

std::array<double, 3> voxel_size_from(std::string_view text) {
  const std::vector<double> given = list_of(positive_length_from)(text);
  require(given.size() == 2 || given.size() == 3, "Z,Y,X or Y,X is needed, as in 300nm,130nm,130nm, not \"",
          text, "\"");
  std::array<double, 3> sizes{};
  std::ranges::copy_backward(given, sizes.end());
  return sizes;
}

std::string voxel_size_text(const std::vector<double>& sizes) {
  const bool in_angstroms = std::ranges::max(sizes) < 0.01;
  std::string text;
  for (const double size : sizes)
    text += concat(text.empty() ? "" : " x ", size > 0 ? concat(size * (in_angstroms ? 1e4 : 1)) : "?");
  return text + (in_angstroms && std::ranges::max(sizes) > 0 ? " Å" : " um");
}

}  // namespace wavefold::cli
