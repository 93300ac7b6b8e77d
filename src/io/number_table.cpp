#include "io/number_table.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "core/numbers.hpp"
#include "io/delimited.hpp"
#include "io/text_file.hpp"

namespace wavefold::io {
namespace {

using Cells = std::vector<std::string>;
using Axes = std::vector<std::vector<AxisName>>;
using Rows = std::vector<std::vector<double>>;

constexpr std::string_view kDelimiters = "\t;, ";

struct Layout {
  char delimiter = ' ';
  std::size_t width = 0;
  std::vector<std::pair<std::size_t, double>> columns{};  ///< Of each axis, and the number it counts from.
  std::size_t unnamed = 0;  ///< Empty cells at the heading's end, under which rows may have more.
  int heading = 0;          ///< Its line, if there is one.
};

/// Without the empty cells that spreadsheets leave at the end, beyond the first `width`.
Cells cells_of(const Line& line, char delimiter, std::size_t width = 0) {
  Cells cells = line.cells(delimiter);
  while (cells.size() > width && cells.back().empty()) cells.pop_back();
  return cells;
}

/// A heading's cells as names: "Tilt angle (deg)" gives "tilt_angle", and "X px" gives "x".
Cells names_in(Line line, char delimiter) {
  for (std::size_t open = 0; (open = line.text.find_first_of("([", open)) != std::string::npos;)
    line.text.erase(open, std::min(line.text.find_first_of(")]", open), line.text.size()) + 1 - open);
  if (const auto colon = line.text.find(':'); line.is_comment && colon != std::string::npos)
    line.text.erase(0, colon + 1);
  Cells names = cells_of(line, delimiter);
  for (std::string& name : names) {
    const std::string text = lowercase(std::exchange(name, {}));
    for (const std::string_view word : words_of(text, " _")) {
      if (name.empty() || !(word == "px" || word.starts_with("pixel") || word.starts_with("voxel")))
        name += formatted("{}{}", name.empty() ? "" : "_", word);
    }
  }
  return names;
}

std::optional<Layout> named_by(const Line& line, char delimiter, const Axes& axes, const Path& path) {
  const Cells names = names_in(line, delimiter);
  Layout layout{.delimiter = delimiter, .width = names.size(), .heading = line.number};
  layout.unnamed = line.cells(delimiter).size() - cells_of(line, delimiter).size();
  for (const auto& words : axes) {
    const auto word = std::ranges::find_first_of(words, names, {}, &AxisName::word);
    if (word == words.end()) return std::nullopt;
    layout.columns.emplace_back(std::ranges::find(names, word->word) - names.begin(), word->first);
  }
  for (const auto& [column, first] : layout.columns) {
    if (std::ranges::count(names, names[column]) > 1 && !line.is_comment)
      fail(path, "line {} has two columns named \"{}\"", line.number, names[column]);
  }
  return layout;
}

/// Whether words such as "pos_x pos_y pos_z" differ only in the axis, so that they may be meant as a heading.
bool hints_at_axes(const Line& comment, std::size_t count) {
  std::multiset<std::string> rests;
  for (std::string name : names_in(comment, comment.text.find(',') == std::string::npos ? ' ' : ',')) {
    if (std::erase_if(name, [](char c) { return c >= 'x' && c <= 'z'; }) > 0) rests.insert(name);
  }
  return count > 1 && std::ranges::any_of(rests, [&](const auto& rest) { return rests.count(rest) > 1; });
}

/// For a table whose first row is just one of these counts of numbers.
Layout without_heading(const Line& first, const std::set<std::size_t>& widths, const std::string& needed,
                       const Path& path) {
  for (const char delimiter : kDelimiters) {
    const Cells cells = cells_of(first, delimiter);
    if (!widths.contains(cells.size()) ||
        !std::ranges::all_of(cells, [](const auto& cell) { return number_in_cell(cell).has_value(); }))
      continue;
    Layout layout{.delimiter = delimiter, .width = cells.size()};
    bool counts_up = cells.size() > 1;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      layout.columns.emplace_back(i, 0);
      counts_up = counts_up && cells[i] == std::to_string(i);
    }
    if (counts_up)
      fail(path, "line {} may be numbers or pandas' heading; write a heading of names", first.number);
    return layout;
  }
  fail(path, "line {} is \"{}\", but {}", first.number, first.text.substr(0, 80), needed);
}

Rows rows_of(const std::vector<Line>& lines, const Layout& layout, const Path& path) {
  Rows rows;
  std::vector<std::pair<int, std::string>> with_commas;
  std::optional<std::size_t> row_names;  // as R writes them
  for (const Line& line : lines) {
    if (line.is_comment || line.number <= layout.heading) continue;
    // Tabs around a lone column only indent it.
    const Cells cells =
        cells_of(line, layout.width == 1 && layout.delimiter == '\t' ? ' ' : layout.delimiter, layout.width);
    const auto is_px = [&](const auto& column) {
      return column.first < cells.size() && cells[column.first] == "px";
    };
    if (rows.empty() && layout.heading > 0 && std::ranges::all_of(layout.columns, is_px)) continue;
    if (!row_names) row_names = line.text.starts_with('"') && cells.size() == layout.width + 1 ? 1 : 0;
    if (cells.size() < layout.width + *row_names ||
        cells.size() > layout.width + *row_names + layout.unnamed) {
      fail(path, "line {} has {}, but the {} has {}", line.number, counted(std::ssize(cells), "column"),
           layout.heading > 0 ? "heading" : "first row", layout.width);
    }
    std::vector<double>& row = rows.emplace_back();
    for (const auto& [column, first] : layout.columns) {
      const std::string& cell = cells[column + *row_names];
      const auto number = number_in_cell(cell);
      if (!number) fail(path, "line {} has \"{}\" where a number is needed", line.number, cell);
      if (cell.find(',') != std::string::npos) with_commas.emplace_back(line.number, cell);
      row.push_back(*number - first);
    }
  }
  if (rows.empty()) fail(path, "there are no numbers in it");
  const auto groups_thousands = [](const auto& one) { return one.second.size() - one.second.find(',') == 4; };
  const bool may_be_two_columns =
      layout.width == 1 && layout.heading == 0 && with_commas.size() == rows.size();
  if (may_be_two_columns || (!with_commas.empty() && layout.delimiter != ';' &&
                             std::ranges::all_of(with_commas, groups_thousands))) {
    fail(path, "line {} has \"{}\", whose comma may be a decimal mark or part {}; write decimal points",
         with_commas[0].first, with_commas[0].second, may_be_two_columns ? "columns" : "thousands");
  }
  return rows;
}

const Line& first_row(const std::vector<Line>& lines, const Path& path) {
  const auto first = std::ranges::find(lines, false, &Line::is_comment);
  if (first == lines.end()) fail(path, "there are no numbers in it");
  return *first;
}

Layout layout_of(const std::vector<Line>& lines, const Axes& axes, const Path& path) {
  const Line& first = first_row(lines, path);
  for (const bool in_comment : {false, true}) {
    for (const Line& line : lines) {
      if (line.is_comment != in_comment || (in_comment && line.number > first.number)) continue;
      if (number_in_cell(line.cells(' ').front())) break;
      for (const char delimiter : kDelimiters) {
        std::optional<Layout> layout = named_by(line, delimiter, axes, path);
        if (!layout) continue;
        // A comment need not have the rows' delimiter.
        for (const char own : in_comment ? kDelimiters : std::string_view(&delimiter, 1)) {
          layout->delimiter = own;
          if (!in_comment || cells_of(first, own).size() == layout->width) return *layout;
        }
      }
      if (in_comment && hints_at_axes(line, axes.size()))
        fail(path, "the comment on line {} seems to name the axes; make it a heading of plain names",
             line.number);
    }
  }
  std::string usual;
  for (const auto& names : axes) usual += formatted("{}{}", usual.empty() ? "" : " ", names.front().word);
  return without_heading(
      first, {axes.size()},
      formatted("it must be the numbers for \"{}\" alone, or a heading with those names", usual), path);
}

}  // namespace

std::vector<double> parse_matrices(std::string text, const Path& name) {
  std::ranges::replace_if(text, [](char c) { return c == '[' || c == ']'; }, ' ');
  const std::vector<Line> lines = lines_of(std::move(text));
  const Layout layout = without_heading(first_row(lines, name), {1, 4, 12, 16},
                                        "an affine has rows of 4 numbers, or 12 in a row", name);
  std::vector<double> numbers;
  for (const auto& row : rows_of(lines, layout, name)) numbers.insert(numbers.end(), row.begin(), row.end());
  return numbers;
}

Rows read_positions(const Path& path, const Axes& axes) {
  const std::vector<Line> lines = lines_of(read_text(path));
  const Layout layout = layout_of(lines, axes, path);
  if (const auto heading = std::ranges::find(lines, layout.heading, &Line::number); heading != lines.end()) {
    for (const std::string_view word : words_of(heading->text, "\t;, _\"()[]")) {
      if (word.size() > 1 && micrometers_per(word))
        fail(path, "line {} has the unit \"{}\", but positions in pixels are needed", heading->number, word);
    }
  }
  return rows_of(lines, layout, path);
}

}  // namespace wavefold::io
