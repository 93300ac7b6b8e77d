#include "core/text.hpp"

#include <algorithm>
#include <array>
#include <iomanip>

namespace wavefold {

std::string shape_text(const Shape& shape) {
  std::string text;
  for (const auto size : shape) text += concat(text.empty() ? "" : "x", size);
  return text.empty() ? "()" : text;
}

std::string bytes_text(double bytes) {
  constexpr std::array units{"bytes", "kB", "MB", "GB", "TB", "PB", "EB"};
  std::size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < units.size(); ++unit) bytes /= 1000;
  return concat(std::setprecision(3), bytes, " ", units[unit]);
}

std::string lowercase(std::string text) {
  std::ranges::transform(text, text.begin(), [](char c) { return std::tolower(c, std::locale::classic()); });
  return text;
}

}  // namespace wavefold
