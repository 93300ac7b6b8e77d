#pragma once

// Text files of numbers, such as bead positions and affines. One delimiter serves a whole file, no row is
// skipped, and what could mean two things is refused. docs/files.md has the rules.

#include <string>
#include <vector>

#include "io/file.hpp"

namespace wavefold::io {

/// The rows of matrices with 4 columns, or one matrix on each line, as one list. `name` is for messages.
std::vector<double> parse_matrices(std::string text, const Path& name);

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
