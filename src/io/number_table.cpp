#include "io/number_table.hpp"

#include <algorithm>

#include "io/literals.hpp"

namespace wavefold::io {
namespace {

bool is_number(std::string_view cell) { return number_in(cell).has_value(); }

struct Line {
  int number;
  bool is_comment;
  std::vector<std::string> cells;  ///< Some may be empty.

  [[nodiscard]] std::vector<std::string> filled() const {
    std::vector<std::string> all = cells;
    std::erase(all, "");
    return all;
  }
  /// Most of it is numbers, so a word in it is a slip.
  [[nodiscard]] bool is_data() const {
    return !is_comment && 2 * std::ranges::count_if(cells, is_number) > std::ssize(filled());
  }
  [[nodiscard]] double value(const std::string& cell, const Path& name) const {
    if (!is_number(cell)) fail(name, "line {} has \"{}\" where a number is needed", number, cell);
    return number_in(cell).value_or(0);
  }
};

std::vector<std::string> cells_of(std::string line) {
  std::erase_if(line, [](char c) { return std::string_view("\r\"[]()").find(c) != std::string::npos; });
  const std::string_view marks = "\t;,";
  const auto* mark = std::ranges::find_first_of(marks, trimmed(line));
  std::vector<std::string> cells;
  if (mark == marks.end()) {
    for (const std::string_view word : words_of(line, " \t")) cells.emplace_back(word);
    return cells;
  }
  std::istringstream parts(line + *mark);
  for (std::string cell; std::getline(parts, cell, *mark);) {
    std::string with_point = cell;
    std::ranges::replace(with_point, ',', '.');
    if (is_number(with_point)) cell = with_point;
    const auto words = words_of(cell, ",; ");
    if (words.empty() || !std::ranges::all_of(words, is_number)) {
      cells.emplace_back(trimmed(cell));
    } else {
      cells.insert(cells.end(), words.begin(), words.end());  // as in "1 0 0 0; 0 1 0 0"
    }
  }
  return cells;
}

/// Without the blank ones.
std::vector<Line> lines_of(std::string_view text, const Path& name) {
  text = plain_text(text, name);
  const char line_end = text.find('\n') == std::string_view::npos ? '\r' : '\n';
  std::istringstream stream{std::string(text)};
  std::vector<Line> lines;
  int number = 0;
  for (std::string words; std::getline(stream, words, line_end);) {
    ++number;
    for (const char* slip : {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"}) {
      if (words.find(slip) != std::string::npos)
        fail(name, "line {} has a spreadsheet's error, {}", number, slip);
    }
    const bool is_comment = trimmed(words).starts_with('#');
    const std::size_t mark = words.find('#');
    Line line{number, is_comment, cells_of(is_comment ? words.substr(mark + 1) : words.substr(0, mark))};
    if (!line.filled().empty()) lines.push_back(std::move(line));
  }
  return lines;
}

/// A line's words, as in "X (px)" or "x_px", looked up among the axes' names.
class Heading {
 public:
  Heading(const Line& line, const std::vector<std::vector<AxisName>>& axes) : cells_(line.cells) {
    for (const std::vector<AxisName>& names : axes) {
      for (const AxisName& name : names) {
        const auto cell =
            std::ranges::find_if(cells_, [&](const std::string& text) { return names_it(text, name.word); });
        if (cell == cells_.end()) continue;
        columns_.emplace_back(cell - cells_.begin(), name.first);
        break;
      }
    }
  }

  [[nodiscard]] std::size_t named() const { return columns_.size(); }

  [[nodiscard]] std::vector<double> position(const Line& line, const Path& path) const {
    const bool has_row_names =
        line.cells.size() == cells_.size() + 1 && !line.cells.back().empty();  // as R writes
    if (!has_row_names && (line.cells.size() < cells_.size() - (cells_.back().empty() ? 1 : 0) ||
                           line.filled().size() > cells_.size())) {
      fail(path, "line {} has {} columns, but the heading has {}", line.number, line.cells.size(),
           cells_.size());
    }
    std::vector<double> numbers;
    numbers.reserve(columns_.size());
    for (const auto& [column, first] : columns_)
      numbers.push_back(line.value(line.cells[column + (has_row_names ? 1 : 0)], path) - first);
    return numbers;
  }

 private:
  static bool names_it(const std::string& cell, std::string_view word) {
    const std::string text = lowercase(cell);
    const auto parts = words_of(text, " _");
    if (text == word) return true;
    return parts.size() > 1 && parts[0] == word &&
           (parts[1] == "px" || parts[1].starts_with("pixel") || parts[1].starts_with("voxel"));
  }

  std::vector<std::string> cells_;
  std::vector<std::pair<std::size_t, double>> columns_;
};

void require_no_length(const Line& line, const Path& path) {
  for (const std::string& cell : line.cells) {
    for (const std::string_view word : words_of(cell, " _")) {
      if (word.size() > 1 && micrometers_per(word))
        fail(path, "line {} has the unit \"{}\", but positions in pixels are needed", line.number, word);
    }
  }
}

}  // namespace

std::string read_text(const Path& path) {
  constexpr std::int64_t kLargest = 2'000'000'000;
  const File file(path);
  if (file.size() > kLargest)
    fail(path, "it has {}, but a list, a table or XML has at most 2 GB",
         bytes_text(static_cast<double>(file.size())));
  return file.head(kLargest);
}

std::string_view plain_text(std::string_view text, const Path& name) {
  if (constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF"; text.starts_with(kByteOrderMark))
    text.remove_prefix(kByteOrderMark.size());
  if (text.find('\0') != std::string_view::npos) fail(name, "this is not UTF-8 text; save it as that");
  return text;
}

std::vector<double> parse_numbers(std::string_view text, const Path& name) {
  std::vector<double> numbers;
  for (const Line& line : lines_of(text, name)) {
    if (line.is_comment || (numbers.empty() && !line.is_data())) continue;
    for (const std::string& cell : line.filled()) numbers.push_back(line.value(cell, name));
  }
  if (numbers.empty()) fail(name, "there are no numbers in it");
  return numbers;
}

std::vector<std::vector<double>> read_positions(const Path& path,
                                                const std::vector<std::vector<AxisName>>& axes) {
  std::string usual;
  for (const auto& names : axes) usual += formatted("{}{}", usual.empty() ? "" : " ", names.front().word);
  std::optional<Heading> heading;
  int unknown_heading = 0;
  std::vector<std::vector<double>> positions;
  for (const Line& line : lines_of(read_text(path), path)) {
    const std::vector<std::string> cells = line.filled();
    const bool has_numbers = std::ranges::any_of(cells, is_number);
    if (positions.empty() && (line.is_comment || !(heading ? has_numbers : line.is_data()))) {
      const Heading candidate(line, axes);
      if (!has_numbers && cells.size() >= axes.size() && (!line.is_comment || candidate.named() > 0)) {
        require_no_length(line, path);
        unknown_heading = line.number;
      }
      if (candidate.named() == axes.size()) heading = candidate;
    } else if (line.is_comment) {
      continue;
    } else if (heading) {
      positions.push_back(heading->position(line, path));
    } else {
      if (unknown_heading > 0)
        fail(path, "the heading on line {} must name all of {}", unknown_heading, usual);
      if (cells.size() != axes.size())
        fail(path, "line {} has {} columns, but {} are needed, or a heading that names them", line.number,
             cells.size(), usual);
      std::vector<double>& position = positions.emplace_back();
      for (const std::string& cell : cells) position.push_back(line.value(cell, path));
    }
  }
  if (positions.empty()) fail(path, "there are no numbers in it");
  return positions;
}

}  // namespace wavefold::io
