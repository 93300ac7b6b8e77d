#include "io/delimited.hpp"

#include <algorithm>
#include <sstream>

#include "core/numbers.hpp"
#include "core/text.hpp"

namespace wavefold::io {

std::optional<double> number_in_cell(std::string cell) {
  constexpr std::string_view kMinus = "\u2212";
  for (auto at = cell.find(kMinus); at != std::string::npos; at = cell.find(kMinus, at))
    cell.replace(at, kMinus.size(), "-");
  std::ranges::replace(cell, ',', '.');
  return number_in(cell);
}

std::vector<std::string> Line::cells(char delimiter) const {
  std::vector<std::string> all(1);
  for (bool is_quoted = false; const char& c : text) {
    const bool is_blank = c == ' ' || c == '\t';
    const std::string& last =
        all[all.size() - (all.back().empty() && all.size() > 1 && delimiter <= ' ' ? 2 : 1)];
    if (c == '#' && !is_quoted && number_in_cell(last)) break;
    // A quote counts at the start of a cell, and after one that seemed to end it.
    if (c == '"' && (is_quoted || trimmed(all.back()).empty() || (&c)[-1] == '"')) {
      is_quoted = !is_quoted;
    } else if (is_quoted || (delimiter == ' ' ? !is_blank : c != delimiter)) {
      all.back() += c;
    } else if (delimiter != ' ' || !all.back().empty()) {
      all.emplace_back();
    }
  }
  for (std::string& cell : all) cell = trimmed(cell);
  return all;
}

std::vector<Line> lines_of(std::string text) {
  constexpr std::array kErrors{"#N/A",  "#DIV/0!", "#VALUE!",
                               "#REF!", "#NUM!",   "#NAME?"};  // a spreadsheet's values
  const char line_end = text.find('\n') == std::string::npos ? '\r' : '\n';
  std::istringstream stream(std::move(text));
  std::vector<Line> lines;
  int number = 0;
  for (std::string line; std::getline(stream, line, line_end);) {
    ++number;
    std::erase(line, '\r');
    const std::string_view start = trimmed(line);
    const bool is_error =
        std::ranges::any_of(kErrors, [&](const char* error) { return start.starts_with(error); });
    const bool is_comment = start.starts_with('#') && !is_error;
    if (is_comment) line.erase(0, line.find('#') + 1);
    if (line.find_first_not_of(" \t,;") != std::string::npos) lines.push_back({number, is_comment, line});
  }
  return lines;
}

}  // namespace wavefold::io
