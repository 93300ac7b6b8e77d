#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>

#include "core/text.hpp"

namespace wavefold {

/// The names of an option's values.
template <class Value, std::size_t Count>
struct Choices {
  using Entry = std::pair<std::string_view, Value>;
  std::string_view option;
  std::array<Entry, Count> entries;

  /// "a, b or c".
  [[nodiscard]] std::string list() const {
    std::string text;
    for (std::size_t i = 0; i < Count; ++i) {
      if (i > 0) text += i + 1 < Count ? ", " : " or ";
      text += entries[i].first;
    }
    return text;
  }

  /// A hyphen may stand for an underscore.
  [[nodiscard]] Value parse(std::string_view given) const {
    std::string name(given);
    std::ranges::replace(name, '-', '_');
    const auto found = std::ranges::find(entries, name, &Entry::first);
    require(found != entries.end(), option, " must be ", list(), ", not \"", given, "\"");
    return found->second;
  }

  [[nodiscard]] std::string name(Value value) const {
    return std::string(std::ranges::find(entries, value, &Entry::second)->first);
  }
};

}  // namespace wavefold
