#include "io/literals.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"

namespace wavefold::io {

std::optional<std::string_view> entry_of(std::string_view dictionary, std::string_view key) {
  const auto at =
      std::min(dictionary.find(formatted("'{}'", key)), dictionary.find(formatted("\"{}\"", key)));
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
