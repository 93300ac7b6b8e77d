#pragma once

// Lines of text, and their cells under a delimiter.

#include <optional>
#include <string>
#include <vector>

namespace wavefold::io {

struct Line {
  int number;
  bool is_comment;
  std::string text;  ///< A comment's is without its "#".

  /// With CSV's quoting, and up to a "#" that follows a number. A blank stands for any run of blanks.
  [[nodiscard]] std::vector<std::string> cells(char delimiter) const;
};

/// Without those that hold only delimiters.
std::vector<Line> lines_of(std::string text);

/// A comma is a decimal mark, and U+2212 a minus.
std::optional<double> number_in_cell(std::string cell);

}  // namespace wavefold::io
