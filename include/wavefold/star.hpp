#pragma once

// STAR files, in the target wavefold::io: named blocks, each of labelled values or of one table.

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace wavefold::io {

struct StarBlock {
  std::string name;                 ///< Without "data_".
  std::vector<std::string> labels;  ///< Without their underscore.
  std::vector<std::vector<std::string>> rows{};
  bool is_loop = true;  ///< If not, it has one row.

  /// In any letter case.
  [[nodiscard]] std::optional<std::size_t> column(std::string_view label) const;
  [[nodiscard]] bool has(std::string_view label) const { return column(label).has_value(); }
  /// Adds the column if it is missing.
  void set(std::size_t row, const std::string& label, std::string value);
  /// With six decimals, or seven digits if it is very large or small.
  void set(std::size_t row, const std::string& label, double value);
  void erase(std::string_view label);
};

std::vector<StarBlock> read_star(const std::filesystem::path& path);

/// Values are quoted where they have to be.
std::string star_text(const std::vector<StarBlock>& blocks);

/// The file appears whole or not at all.
void write_star(const std::filesystem::path& path, const std::vector<StarBlock>& blocks,
                bool overwrite = false);

}  // namespace wavefold::io
