#pragma once

#include <cstdint>
#include <locale>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "wavefold/array.hpp"
#include "wavefold/error.hpp"

namespace wavefold {

/// The parts, streamed one after another.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return text.str();
}

/// Throws an `ArgumentError` made of `parts` unless `condition` holds.
template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) throw ArgumentError(concat(parts...));
}

/// "40x201x101".
std::string shape_text(const Shape& shape);
/// "1 view" or "2 views".
std::string counted(std::int64_t count, std::string_view noun);
/// "1.5 GB".
std::string bytes_text(double bytes);
/// As XML character data.
std::string xml_text(std::string_view text);
std::string lowercase(std::string text);
std::string_view trimmed(std::string_view text);
/// The runs of characters between `separators`.
std::vector<std::string_view> words_of(std::string_view text, std::string_view separators);

}  // namespace wavefold
