#pragma once

// Numbers, units and flat dictionaries in the text of headers.

#include <optional>
#include <string_view>

#include "wavefold/array.hpp"

namespace wavefold::io {

/// The finite number that is all of `text`, blanks aside.
std::optional<double> number_in(std::string_view text);

/// The shortest text that reads back as `value`.
std::string exact_text(double value);

/// The size in micrometres of a unit of length, such as "nm" or "micron", in any letter case.
std::optional<double> micrometers_per(std::string_view unit);

/// The size in seconds of a unit of time, such as "ms" or "min".
std::optional<double> seconds_per(std::string_view unit);

/// The value of `key` in a flat Python or JSON dictionary, without its quotes or brackets.
std::optional<std::string_view> entry_of(std::string_view dictionary, std::string_view key);

/// The sizes in a list such as "3, 4, 5".
std::optional<Shape> sizes_in(std::string_view list);

}  // namespace wavefold::io
