#pragma once

// Text files of numbers, such as bead positions and affines.

#include <string>
#include <vector>

#include "io/file.hpp"

namespace wavefold::io {

struct NumberTable {
  struct Row {
    int line;
    std::vector<double> numbers;
  };
  std::vector<std::string> columns;  ///< The words of the last line before the numbers, in lower case.
  std::vector<Row> rows;
};

/// Commas, semicolons, blanks and brackets part the numbers; "#" starts a comment. In a line with semicolons
/// a comma is a decimal point. `name` is for messages.
NumberTable parse_numbers(std::string_view text, const Path& name);
NumberTable read_numbers(const Path& path);

}  // namespace wavefold::io
