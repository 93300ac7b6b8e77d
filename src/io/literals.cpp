#include "io/literals.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>

#include "core/text.hpp"

namespace wavefold::io {
namespace {

std::optional<double> look_up(const std::map<std::string, double>& units, std::string_view unit) {
  const auto found = units.find(lowercase(std::string(trimmed(unit))));
  return found == units.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

std::optional<double> number_in(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::string exact_text(double value) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

std::optional<double> micrometers_per(std::string_view unit) {
  // The micro sign comes as itself, as a Greek mu, in Latin-1, and in ImageJ's escape.
  static const std::map<std::string, double> units{
      {"pm", 1e-6},      {"a", 1e-4},         {"Å", 1e-4},          {"angstrom", 1e-4}, {"\\u00c5", 1e-4},
      {"nm", 1e-3},      {"nanometer", 1e-3}, {"nanometers", 1e-3}, {"um", 1},          {"µm", 1},
      {"μm", 1},         {"\xB5m", 1},        {"\\u00b5m", 1},      {"micron", 1},      {"microns", 1},
      {"micrometer", 1}, {"micrometers", 1},  {"micrometre", 1},    {"mm", 1e3},        {"cm", 1e4},
      {"m", 1e6},        {"meter", 1e6}};
  return look_up(units, unit);
}

std::optional<double> seconds_per(std::string_view unit) {
  static const std::map<std::string, double> units{
      {"us", 1e-6}, {"µs", 1e-6},   {"ms", 1e-3},    {"msec", 1e-3},  {"s", 1},
      {"sec", 1},   {"min", 60},    {"h", 3600},     {"hr", 3600},    {"hour", 3600},
      {"d", 86400}, {"day", 86400}, {"days", 86400}, {"yr", 31557600}};
  return look_up(units, unit);
}

std::optional<std::string_view> entry_of(std::string_view dictionary, std::string_view key) {
  const auto at = std::min(dictionary.find(concat('\'', key, '\'')), dictionary.find(concat('"', key, '"')));
  const auto first = at == std::string::npos ? at : dictionary.find_first_not_of(": ", at + key.size() + 2);
  if (first == std::string::npos) return std::nullopt;
  const std::string_view rest = dictionary.substr(first);
  const auto kind = std::string_view("'\"([").find(rest[0]);
  if (kind == std::string::npos) return trimmed(rest.substr(0, rest.find_first_of(",}")));
  return rest.substr(1, rest.find("'\")]"[kind], 1) - 1);
}

std::optional<Shape> sizes_in(std::string_view list) {
  Shape sizes;
  for (const std::string_view word : words_of(list, ", L")) {
    const auto size = number_in(word);
    if (!size || *size < 0 || *size > 0x1p53 || *size != std::floor(*size)) return std::nullopt;
    sizes.push_back(static_cast<std::int64_t>(*size));
  }
  return sizes;
}

}  // namespace wavefold::io
