#include "core/numbers.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <map>

#include "core/text.hpp"

namespace wavefold {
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

std::optional<double> bytes_per(std::string_view unit) {
  static const std::map<std::string, double> units{
      {"b", 1},   {"kb", 1e3}, {"mb", 1e6},     {"gb", 1e9},     {"tb", 1e12},    {"k", 1e3},     {"m", 1e6},
      {"g", 1e9}, {"t", 1e12}, {"kib", 0x1p10}, {"mib", 0x1p20}, {"gib", 0x1p30}, {"tib", 0x1p40}};
  return look_up(units, unit);
}

}  // namespace wavefold
