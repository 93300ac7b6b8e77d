#include "io/number_table.hpp"

#include <algorithm>

#include "io/literals.hpp"

namespace wavefold::io {

NumberTable parse_numbers(std::string_view text, const Path& name) {
  if (constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF"; text.starts_with(kByteOrderMark))
    text.remove_prefix(kByteOrderMark.size());
  if (text.find('\0') != std::string_view::npos) fail(name, "this is not UTF-8 text; save it as that");
  NumberTable table;
  const char line_end = text.find('\n') == std::string_view::npos ? '\r' : '\n';
  std::istringstream lines{std::string(text)};
  int number = 0;
  for (std::string line; std::getline(lines, line, line_end);) {
    ++number;
    if (line.find(';') != std::string::npos && line.find('.') == std::string::npos)
      std::ranges::replace(line, ',', '.');
    const std::size_t comment = line.find('#');
    constexpr std::string_view kSeparators = ",; \t\r[]()\"";
    const auto words = words_of(std::string_view(line).substr(0, comment), kSeparators);
    const auto odd =
        std::ranges::find_if_not(words, [](std::string_view word) { return number_in(word).has_value(); });
    if (odd == words.end() && !words.empty()) {
      auto& row = table.rows.emplace_back(number).numbers;
      for (const std::string_view word : words) row.push_back(number_in(word).value_or(0));
    } else if (odd != words.end() &&
               (!table.rows.empty() || (odd != words.begin() && words.size() > 2 && number_in(words[0])))) {
      fail(name, "line ", number, " has \"", *odd, "\" where a number is needed");
    } else if (const std::string heading = lowercase(line);
               table.rows.empty() && !words_of(heading, kSeparators).empty()) {
      table.columns.clear();
      for (const std::string_view word : words_of(heading, concat(kSeparators, '#')))
        table.columns.emplace_back(word);
    }
  }
  if (table.rows.empty()) fail(name, "there are no numbers in it");
  return table;
}

NumberTable read_numbers(const Path& path) {
  constexpr std::int64_t kLargest = 1 << 28;
  const File file(path);
  if (file.size() > kLargest) fail(path, "it is too large for a list of numbers");
  return parse_numbers(file.head(kLargest), path);
}

}  // namespace wavefold::io
