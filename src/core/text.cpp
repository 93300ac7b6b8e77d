#include "core/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <locale>

fmt::format_context::iterator fmt::formatter<wavefold::Rounded>::format(wavefold::Rounded number,
                                                                        format_context& context) const {
  return format_to(context.out(), runtime(fmt::format("{{:{}}}", specification)), number.value);
}

namespace wavefold {

std::string format_arguments(fmt::string_view format, fmt::format_args arguments) {
  return fmt::vformat(format, arguments);
}

std::string shape_text(const Shape& shape) {
  std::string text;
  for (const auto size : shape) text += formatted("{}{}", text.empty() ? "" : "x", size);
  return text.empty() ? "()" : text;
}

std::string bytes_text(double bytes) {
  constexpr std::array units{"bytes", "kB", "MB", "GB", "TB", "PB", "EB"};
  std::size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < units.size(); ++unit) bytes /= 1000;
  return formatted("{:.3g} {}", bytes, units[unit]);
}

std::string counted(std::int64_t count, std::string_view noun) {
  return formatted("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string lowercase(std::string text) {
  std::ranges::transform(text, text.begin(), [](char c) { return std::tolower(c, std::locale::classic()); });
  return text;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::vector<std::string_view> words_of(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> words;
  for (auto first = text.find_first_not_of(separators); first != std::string_view::npos;) {
    words.push_back(text.substr(first, text.find_first_of(separators, first) - first));
    first = text.find_first_not_of(separators, first + words.back().size());
  }
  return words;
}

}  // namespace wavefold
