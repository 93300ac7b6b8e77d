#pragma once

// What the headers of options need to declare their tables. The tables themselves are in "options.hpp".

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace wavefold {

class OptionTable;

/// "a, b or c".
std::string list_of_choices(std::span<const std::string_view> names);

/// Where `given` stands among the names; a hyphen may stand for an underscore. Throws an `OptionError` that
/// names `keyword` if it is none of them.
std::size_t index_of_choice(std::string_view keyword, std::span<const std::string_view> names,
                            std::string_view given);

/// The names of an option's values.
template <class Choice, std::size_t Count>
struct Choices {
  std::array<std::pair<std::string_view, Choice>, Count> entries;

  [[nodiscard]] constexpr std::array<std::string_view, Count> names() const {
    std::array<std::string_view, Count> all{};
    for (std::size_t i = 0; i < Count; ++i) all[i] = entries[i].first;
    return all;
  }

  [[nodiscard]] Choice parse(std::string_view keyword, std::string_view given) const {
    return entries[index_of_choice(keyword, names(), given)].second;
  }

  [[nodiscard]] std::string name(Choice choice) const {
    for (const auto& entry : entries) {
      if (entry.second == choice) return std::string(entry.first);
    }
    return "unknown";
  }
};

}  // namespace wavefold
