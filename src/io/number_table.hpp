#pragma once

// Text files of numbers, such as bead positions and affines. Tabs, semicolons, commas or blanks part the
// cells; between tabs or semicolons a comma is a decimal point. "#" starts a comment, and titles may come
// first.

#include <string>
#include <vector>

#include "io/file.hpp"

namespace wavefold::io {

std::string read_text(const Path& path);
/// Without its byte-order mark. Throws if it is not text.
std::string_view plain_text(std::string_view text, const Path& name);

/// All of them, line by line. `name` is for messages.
std::vector<double> parse_numbers(std::string_view text, const Path& name);

/// A heading's word for an axis, in lower case, and the number that its column counts from.
struct AxisName {
  std::string_view word;
  double first = 0;
};

/// Positions in pixels, one on each line. `axes` has each axis's names, the usual one first. A heading with
/// those picks the columns; without one the file must have just these, in this order.
std::vector<std::vector<double>> read_positions(const Path& path,
                                                const std::vector<std::vector<AxisName>>& axes);

}  // namespace wavefold::io
