#pragma once

// Flat dictionaries and lists in the text of headers.

#include <optional>
#include <string_view>

#include "core/numbers.hpp"
#include "wavefold/array.hpp"

namespace wavefold::io {

/// The value of `key` in a flat Python or JSON dictionary, without its quotes or brackets.
std::optional<std::string_view> entry_of(std::string_view dictionary, std::string_view key);

/// The sizes in a list such as "3, 4, 5".
std::optional<Shape> sizes_in(std::string_view list);

}  // namespace wavefold::io
