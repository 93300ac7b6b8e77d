#include "wavefold/star.hpp"

#include <algorithm>
#include <cmath>

#include "io/output_set.hpp"
#include "io/text_file.hpp"

namespace wavefold::io {
namespace {

constexpr std::string_view kBlanks = " \t\r\n\f\v";

bool is_blank(char c) { return kBlanks.find(c) != std::string_view::npos; }

enum class Kind : std::uint8_t { value, label, block, loop };

Kind kind_of(std::string_view bare) {
  const std::string start = lowercase(std::string(bare.substr(0, 5)));
  if (start == "data_") return Kind::block;
  if (start == "loop_") return Kind::loop;
  return bare.starts_with('_') ? Kind::label : Kind::value;
}

struct Token {
  std::string_view text;
  Kind kind;
  int line;
  bool ends_line = false;
};

class Tokens {
 public:
  Tokens(std::string_view text, const Path& path) : text_(text), path_(path) {}

  std::optional<Token> next() {
    for (; at_ < text_.size() && (is_blank(text_[at_]) || text_[at_] == '#'); advance(1)) {
      if (text_[at_] == '#') advance(std::min(text_.find_first_of("\r\n", at_), text_.size()) - at_ - 1);
    }
    if (at_ == text_.size()) return std::nullopt;
    const char first = text_[at_];

    if (first == '"' || first == '\'') {
      // A quote closes only before a blank.
      std::size_t end = text_.find(first, at_ + 1);
      while (end < text_.size() - 1 && !is_blank(text_[end + 1])) end = text_.find(first, end + 1);
      return enclosed(end < text_.find_first_of("\r\n", at_) ? end : std::string_view::npos);
    }
    const std::string_view word = text_.substr(at_, text_.find_first_of(kBlanks, at_) - at_);
    at_ += word.size();
    const std::size_t after = text_.find_first_not_of(" \t", at_);
    return Token{word, kind_of(word), line_,
                 after == std::string_view::npos || text_[after] == '#' || is_blank(text_[after])};
  }

 private:
  void advance(std::size_t count) {
    for (; count > 0; --count, ++at_)
      line_ +=
          static_cast<int>(text_[at_] == '\n' || (text_[at_] == '\r' && text_.substr(at_ + 1, 1) != "\n"));
  }

  Token enclosed(std::size_t end) {
    if (end == std::string_view::npos) fail(path_, "line {} opens a quotation that is not closed", line_);
    const Token token{text_.substr(at_ + 1, end - at_ - 1), Kind::value, line_};
    at_ = end + 1;
    return token;
  }

  std::string_view text_;
  const Path& path_;
  std::size_t at_ = 0;
  int line_ = 1;
};

class StarParser {
 public:
  explicit StarParser(const Path& path) : path_(path) {}

  void take(const Token& token) {
    if (token.kind == Kind::block) {
      // In a table, such a word is a cell, like "data_01.mrc", unless it has its line to itself.
      const bool is_cell =
          !blocks_.empty() && block().is_loop && (!token.ends_line || token.line == last_line_);
      return is_cell ? take_value(token) : start(std::string(token.text.substr(5)));
    }
    if (blocks_.empty())
      fail(path_, "this is not a STAR file: line {} comes before any \"data_\"", token.line);
    if (token.kind == Kind::value) return take_value(token);
    // A table and labelled values in one block become two blocks of that name.
    if (token.kind == Kind::loop ? !block().labels.empty() : block().is_loop && !block().rows.empty())
      start(block().name);
    if (token.kind == Kind::loop) {
      block().is_loop = true;
      return;
    }
    if (!block().is_loop) require_whole_row();
    if (block().has(token.text.substr(1)))
      fail(path_, "line {} repeats the label {}", token.line, token.text);
    block().labels.emplace_back(token.text.substr(1));
    row_line_ = token.line;
  }

  std::vector<StarBlock> finish() {
    if (blocks_.empty()) fail(path_, "this is not a STAR file: it has no \"data_\" block");
    require_whole_row();
    return std::move(blocks_);
  }

 private:
  StarBlock& block() { return blocks_.back(); }

  void start(std::string name) {
    if (!blocks_.empty()) require_whole_row();
    blocks_.push_back({.name = std::move(name), .labels = {}, .is_loop = false});
  }

  /// A row of a table is one line, so that a missing cell cannot shift the rest.
  void take_value(const Token& token) {
    auto& rows = block().rows;
    if (block().is_loop && token.line != last_line_) {
      require_whole_row();
      rows.emplace_back();
      row_line_ = token.line;
    }
    if (rows.empty()) rows.emplace_back();
    last_line_ = token.line;
    if (rows.back().size() == block().labels.size())
      fail(path_, "line {} has more values than the {} labels", token.line, block().labels.size());
    rows.back().emplace_back(token.text);
  }

  void require_whole_row() {
    if (block().is_loop && block().rows.empty()) return;
    const std::size_t values = block().rows.empty() ? 0 : block().rows.back().size();
    if (values == block().labels.size()) return;
    if (!block().is_loop) fail(path_, "the label on line {} has no value", row_line_);
    fail(path_, "line {} has {}, but there are {} labels", row_line_,
         counted(static_cast<std::int64_t>(values), "value"), block().labels.size());
  }

  const Path& path_;
  std::vector<StarBlock> blocks_;
  int row_line_ = 0;
  int last_line_ = 0;
};

std::string quoted(const std::string& value) {
  const bool is_bare = !value.empty() && kind_of(value) == Kind::value &&
                       std::ranges::none_of(value, is_blank) &&
                       value.find_first_of("#'\"") == std::string::npos && !value.starts_with(';');
  if (is_bare) return value;
  if (value.find_first_of("\r\n") == std::string::npos) {
    for (const char quote : {'"', '\''}) {
      if (value.find(quote) == std::string::npos) return quote + value + quote;
    }
    const auto closes_early = [](char a, char b) { return a == '"' && is_blank(b); };
    if (std::ranges::adjacent_find(value, closes_early) == value.end()) return '"' + value + '"';
  }
  throw ArgumentError(formatted("a STAR file cannot hold the text \"{}\"", value));
}

/// Names and labels cannot be quoted.
void require_words(const StarBlock& block) {
  const auto is_word = [](const std::string& text) {
    return text.find_first_of(" \t\r\n") == std::string::npos;
  };
  require(is_word(block.name), "a STAR block's name is one word, not \"{}\"", block.name);
  for (const std::string& label : block.labels)
    require(is_word(label) && !label.empty(), "a STAR label is one word, not \"{}\"", label);
}

}  // namespace

std::optional<std::size_t> StarBlock::column(std::string_view label) const {
  const auto same = [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); };
  const auto found = std::ranges::find_if(
      labels, [&](const std::string& own) { return std::ranges::equal(own, label, same); });
  return found == labels.end() ? std::nullopt : std::optional<std::size_t>(found - labels.begin());
}

void StarBlock::set(std::size_t row, const std::string& label, std::string value) {
  const std::size_t at = column(label).value_or(labels.size());
  if (at == labels.size()) labels.push_back(label);
  if (row >= rows.size()) rows.resize(row + 1);
  rows[row].resize(labels.size());
  rows[row][at] = std::move(value);
}

void StarBlock::set(std::size_t row, const std::string& label, double value) {
  const double size = std::abs(value);
  const bool is_plain = size < 1e7 && (size >= 1e-3 || size < 1e-12);
  set(row, label, is_plain ? formatted("{:f}", size < 1e-12 ? 0 : value) : formatted("{:e}", value));
}

void StarBlock::erase(std::string_view label) {
  const auto at = column(label);
  if (!at) return;
  labels.erase(labels.begin() + static_cast<std::ptrdiff_t>(*at));
  for (auto& row : rows) row.erase(row.begin() + static_cast<std::ptrdiff_t>(*at));
}

std::vector<StarBlock> read_star(const Path& path) {
  std::string text = read_text(path);
  // Files that were joined keep their byte-order marks.
  for (std::size_t at = 0; (at = text.find("\n\xEF\xBB\xBF", at)) != std::string::npos;)
    text.replace(++at, 3, "   ");
  Tokens tokens(text, path);
  StarParser parser(path);
  while (const auto token = tokens.next()) parser.take(*token);
  return parser.finish();
}

std::string star_text(const std::vector<StarBlock>& blocks) {
  std::string text;
  // RELION takes a file with this version to have its optics groups, and converts one without it.
  const bool has_optics = std::ranges::count(blocks, "optics", &StarBlock::name) > 0;
  for (const StarBlock& block : blocks) {
    require_words(block);
    text += formatted("{}\ndata_{}\n\n{}", has_optics ? "\n# version 30001\n" : "", block.name,
                      block.is_loop ? "loop_\n" : "");
    for (std::size_t i = 0; i < block.labels.size(); ++i) {
      text += block.is_loop ? formatted("_{} #{}\n", block.labels[i], i + 1)
                            : formatted("_{:<40} {}\n", block.labels[i], quoted(block.rows.at(0).at(i)));
    }
    if (!block.is_loop) continue;
    for (const auto& row : block.rows) {
      for (std::size_t i = 0; i < row.size(); ++i)
        text += formatted("{:>12}{}", quoted(row[i]), i + 1 < row.size() ? ' ' : '\n');
    }
  }
  return text;
}

void write_star(const Path& path, const std::vector<StarBlock>& blocks, bool overwrite) {
  OutputSet outputs(overwrite);
  outputs.add_file(path).write(star_text(blocks));
  outputs.commit();
}

}  // namespace wavefold::io
