#pragma once

// Messages. One names an option by its keyword in backticks, as in `memory_limit` or `tiles="never"`, and
// each front shows that in its own way (see `respell_keywords`).

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "wavefold/array.hpp"
#include "wavefold/error.hpp"

namespace wavefold {

/// A number that "{}" shows with six digits, as suits people. `exact_text` keeps them all.
struct Rounded {
  double value;
  Rounded(double number) : value(number) {}
};

}  // namespace wavefold

template <>
struct fmt::formatter<wavefold::Rounded> {
  std::string_view specification = "g";

  constexpr auto parse(format_parse_context& context) {
    const std::string_view rest(context.begin(), context.end());
    const std::string_view given = rest.substr(0, rest.find('}'));
    if (!given.empty()) specification = given;
    return context.begin() + given.size();
  }
  format_context::iterator format(wavefold::Rounded number, format_context& context) const;
};

namespace wavefold {

template <class T>
concept IsPath = requires(T path) { path.native(); };

/// What an argument of a message is formatted as. A path is its plain text.
template <class T>
using Shown = std::conditional_t<std::is_floating_point_v<T>, Rounded,
                                 std::conditional_t<IsPath<T>, std::string, const T&>>;

/// A format string that is checked against its arguments at compile time.
template <class... Arguments>
using FormatString = fmt::format_string<Shown<Arguments>...>;

/// fmt's formatting code, which is compiled only here.
std::string format_arguments(fmt::string_view format, fmt::format_args arguments);

template <class... Arguments>
std::string formatted(FormatString<Arguments...> format, const Arguments&... arguments) {
  return [&](const auto&... shown) {
#if FMT_VERSION >= 100000
    return format_arguments(format.get(), fmt::make_format_args(shown...));
#else
    return format_arguments(format, fmt::make_format_args(shown...));
#endif
  }(static_cast<Shown<Arguments>>(arguments)...);
}

/// Throws an `ArgumentError` unless `condition` holds.
template <class... Arguments>
void require(bool condition, FormatString<Arguments...> format, const Arguments&... arguments) {
  if (!condition) throw ArgumentError(formatted<Arguments...>(format, arguments...));
}

/// The same with a `UsageError`.
template <class... Arguments>
void require_usage(bool condition, FormatString<Arguments...> format, const Arguments&... arguments) {
  if (!condition) throw UsageError(formatted<Arguments...>(format, arguments...));
}

/// "40x201x101".
std::string shape_text(const Shape& shape);
/// "1 view" or "2 views".
std::string counted(std::int64_t count, std::string_view noun);
/// "1.5 GB".
std::string bytes_text(double bytes);
std::string lowercase(std::string text);
std::string_view trimmed(std::string_view text);
/// The runs of characters between `separators`.
std::vector<std::string_view> words_of(std::string_view text, std::string_view separators);

}  // namespace wavefold
