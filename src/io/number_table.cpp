#include "io/number_table.hpp"

#include <algorithm>
#include <set>
#include <sstream>

#include "core/numbers.hpp"
#include "io/text_file.hpp"

namespace wavefold::io {
namespace {

using Cells = std::vector<std::string>;
using Axes = std::vector<std::vector<AxisName>>;
using Rows = std::vector<std::vector<double>>;

constexpr std::string_view kDelimiters = "\t;, ";

std::optional<double> number_of(std::string cell) {
  if (cell.starts_with("\u2212")) cell.replace(0, 3, "-");
  std::ranges::replace(cell, ',', '.');
  return number_in(cell);
}

bool are_numbers(const Cells& cells) {
  return std::ranges::all_of(cells, [](const auto& cell) { return number_of(cell).has_value(); });
}

/// With CSV's quoting, up to a "#" that follows a number, and without empty cells after the first `width`.
Cells cells_of(std::string_view text, char delimiter, std::size_t width = 0) {
  Cells all(1);
  for (bool is_quoted = false; const char& c : width == 1 ? trimmed(text) : text) {
    const bool is_after_blank = all.back().empty() && all.size() > 1 && delimiter <= ' ';
    if (c == '#' && !is_quoted && number_of(all.end()[is_after_blank ? -2 : -1])) break;
    if (c == '"' && (is_quoted || trimmed(all.back()).empty() || (&c)[-1] == '"')) {
      is_quoted = !is_quoted;
    } else if (is_quoted || (c != delimiter && (c != '\t' || delimiter != ' '))) {
      all.back() += c;
    } else if (delimiter != ' ' || !all.back().empty()) {
      all.emplace_back();
    }
  }
  for (std::string& cell : all) cell = trimmed(cell);
  while (all.size() > width && all.back().empty()) all.pop_back();
  return all;
}

/// A heading as names: "Tilt angle (deg)" gives "tilt_angle", and "X px" gives "x".
Cells names_in(std::string text, char delimiter) {
  for (std::size_t open = 0; (open = text.find_first_of("([", open)) != std::string::npos;)
    text.erase(open, std::min(text.find_first_of(")]", open), text.size()) + 1 - open);
  Cells names = cells_of(text.erase(text.find_last_not_of(" \t") + 1), delimiter, SIZE_MAX);
  for (std::string& name : names) {
    for (const std::string whole = lowercase(std::exchange(name, {}));
         const auto word : words_of(whole, " _")) {
      if (name.empty() || !(word == "px" || word.starts_with("pixel") || word.starts_with("voxel")))
        name += formatted("{}{}", name.empty() ? "" : "_", word);
    }
  }
  return names;
}

class Table {
 public:
  Table(std::string text, const Path& path) : path_(path) {
    const char line_end = text.find('\n') == std::string::npos ? '\r' : '\n';
    std::istringstream stream(std::move(text));
    for (Line line; std::getline(stream, line.text, line_end); ++line.number) {
      std::erase(line.text, '\r');
      if (line.text.find_first_not_of(kDelimiters) == std::string::npos) continue;
      const std::string_view word = words_of(line.text, kDelimiters).front();
      const bool is_failed_formula =
          word == "#N/A" || word == "#NAME?" || (word.size() > 4 && word.ends_with('!') && word[2] < 'a');
      if (!word.starts_with('#') || is_failed_formula) {
        lines_.push_back(line);
      } else if (lines_.empty()) {
        comments_.push_back({line.number, line.text.substr(line.text.find('#') + 1)});
      }
    }
    if (lines_.empty()) fail(path_, "there are no numbers in it");
  }

  bool find_heading(const Axes& axes) {
    for (const char delimiter : kDelimiters) {
      for (std::size_t i = 0; i < lines_.size() && !are_numbers(cells_of(lines_[i].text, ' ')); ++i) {
        if (is_heading(lines_[i], delimiter, axes)) return true;
      }
    }
    for (Line comment : comments_) {
      std::multiset<std::string> stems;  // "pos_x pos_y" has one stem twice
      for (const std::string text = lowercase(comment.text); const auto word : words_of(text, "\t;, :()[]")) {
        if (std::string stem(word); std::erase_if(stem, [](char c) { return c >= 'x' && c <= 'z'; }) > 0)
          stems.insert(stem);
      }
      if (const auto words = words_of(comment.text, " :");
          !words.empty() && *std::to_address(words[0].end()) == ':')
        comment.text.erase(0, comment.text.find(':') + 1);
      for (const char own : kDelimiters) {
        const auto fits = [&](char other) {
          return cells_of(lines_[0].text, delimiter_ = other).size() == width_;
        };
        if (is_heading(comment, own, axes) && std::ranges::any_of(kDelimiters, fits)) return true;
      }
      if (axes.size() > 1 && std::ranges::adjacent_find(stems) != stems.end())
        fail(path_, "the comment on line {} seems to name the axes; make it a heading of plain names",
             comment.number);
    }
    return false;
  }

  /// For a table whose first row is just one of these counts of numbers.
  void use_all_columns(const std::set<std::size_t>& widths, std::string_view needed) {
    for (const char delimiter : kDelimiters) {
      const Cells cells = cells_of(lines_[0].text, delimiter_ = delimiter);
      width_ = cells.size();
      if (!widths.contains(width_) || !are_numbers(cells)) continue;
      columns_.clear();
      heading_ = 0;
      for (std::size_t i = 0; i < width_; ++i) columns_.emplace_back(i, 0);
      if (width_ > 1 &&
          std::ranges::all_of(columns_, [&](auto at) { return cells[at.first] == std::to_string(at.first); }))
        fail(path_, "line {} may be numbers or pandas' heading; write a heading of names", lines_[0].number);
      return;
    }
    fail(path_, "line {} is \"{}\", but {}", lines_[0].number, lines_[0].text.substr(0, 80), needed);
  }

  [[nodiscard]] Rows rows() const {
    Rows rows;
    std::vector<Line> with_commas;
    std::optional<std::size_t> row_names;  // as R writes them
    for (const auto& [number, text] : lines_) {
      const Cells cells = cells_of(text, delimiter_, width_);
      if (number <= heading_ || (rows.empty() && std::ranges::count(cells, "px") >= std::ssize(columns_)))
        continue;
      if (!row_names) row_names = text.starts_with('"') && cells.size() == width_ + 1 ? 1 : 0;
      if (cells.size() != width_ + *row_names) {
        fail(path_, "line {} has {}, but the {} has {}", number, counted(std::ssize(cells), "column"),
             heading_ > 0 ? "heading" : "first row", width_);
      }
      for (std::vector<double>& row = rows.emplace_back(); const auto& [column, first] : columns_) {
        const std::string& cell = cells[column + *row_names];
        if (!number_of(cell)) fail(path_, "line {} has \"{}\" where a number is needed", number, cell);
        if (cell.find(',') != std::string::npos) with_commas.push_back({number, cell});
        row.push_back(number_of(cell).value_or(0) - first);
      }
    }
    if (rows.empty()) fail(path_, "there are no numbers in it");
    const auto groups_thousands = [](const Line& cell) {
      return cell.text.size() - cell.text.find(',') == 4;
    };
    const bool may_be_pairs = width_ == 1 && heading_ == 0 && with_commas.size() == rows.size();
    if (may_be_pairs ||
        (!with_commas.empty() && delimiter_ != ';' && std::ranges::all_of(with_commas, groups_thousands))) {
      fail(path_, "line {} has \"{}\", whose comma may be a decimal mark or part {}; write decimal points",
           with_commas[0].number, with_commas[0].text, may_be_pairs ? "columns" : "thousands");
    }
    return rows;
  }

 private:
  struct Line {
    int number = 1;
    std::string text{};
  };

  bool is_heading(const Line& line, char delimiter, const Axes& axes) {
    const Cells names = names_in(line.text, delimiter);
    columns_.clear();
    for (const auto& words : axes) {
      const auto word = std::ranges::find_first_of(words, names, {}, &AxisName::word);
      if (word == words.end()) return false;
      if (std::ranges::count(names, word->word) > 1 && line.number >= lines_[0].number)
        fail(path_, "line {} has two columns named \"{}\"", line.number, word->word);
      columns_.emplace_back(std::ranges::find(names, word->word) - names.begin(), word->first);
    }
    for (const std::string_view word : words_of(line.text, "\t;, _\"([")) {
      const std::string_view unit = word.substr(0, word.find_first_of(")]"));
      if (word.size() > 1 && (micrometers_per(unit) || unit == "rad"))
        fail(path_, "line {} has the unit \"{}\", but pixels or degrees are needed", line.number, unit);
    }
    std::tie(heading_, delimiter_, width_) = std::tuple(line.number, delimiter, names.size());
    return true;
  }

  const Path& path_;
  std::vector<Line> lines_;
  std::vector<Line> comments_;  ///< Those before the first line, without their "#".
  int heading_ = 0;             ///< Its line, if there is one.
  char delimiter_ = ' ';
  std::size_t width_ = 0;
  std::vector<std::pair<std::size_t, double>> columns_;  ///< Of each axis, and the number it counts from.
};

}  // namespace

std::vector<double> parse_matrices(std::string text, const Path& name) {
  std::ranges::replace_if(text, [](char c) { return c == '[' || c == ']'; }, ' ');
  Table table(std::move(text), name);
  table.use_all_columns({1, 4, 12, 16}, "an affine has rows of 4 numbers, or 12 in a row");
  std::vector<double> numbers;
  for (const auto& row : table.rows()) numbers.insert(numbers.end(), row.begin(), row.end());
  return numbers;
}

Rows read_positions(const Path& path, const Axes& axes) {
  Table table(read_text(path), path);
  std::string usual;
  for (const auto& names : axes) usual += formatted("{}{}", usual.empty() ? "" : " ", names.front().word);
  if (!table.find_heading(axes))
    table.use_all_columns(
        {axes.size()},
        formatted("it must be the numbers for \"{}\" alone, or a heading with those names", usual));
  return table.rows();
}

}  // namespace wavefold::io
