#pragma once

// Numbers and their units as text.

#include <optional>
#include <string>
#include <string_view>

namespace wavefold {

/// The finite number that is all of `text`, blanks aside.
std::optional<double> number_in(std::string_view text);

/// The shortest text that reads back as `value`.
std::string exact_text(double value);

/// The size in micrometres of a unit of length, such as "nm" or "micron", in any letter case.
std::optional<double> micrometers_per(std::string_view unit);

/// The size in seconds of a unit of time, such as "ms" or "min".
std::optional<double> seconds_per(std::string_view unit);

/// The size in bytes of a unit such as "MB" or "GiB".
std::optional<double> bytes_per(std::string_view unit);

}  // namespace wavefold
