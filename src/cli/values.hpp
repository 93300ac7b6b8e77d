#pragma once

// The values of options. Each parser throws an `ArgumentError` that says what came and what is needed.

#include <filesystem>
#include <string>
#include <vector>

#include "core/text.hpp"

namespace wavefold::cli {

using Path = std::filesystem::path;

Path path_from(std::string_view text);
/// `extension` is in lower case.
Path path_ending_in(std::string_view extension, std::string_view text);
double number_from(std::string_view text);
double positive_from(std::string_view text);
double non_negative_from(std::string_view text);
/// A whole number from 1 on.
int count_from(std::string_view text);
/// A whole number from 0 on.
int index_from(std::string_view text);
/// "yes" or "no".
bool answer_from(std::string_view text);
/// "532nm", in micrometres.
double length_from(std::string_view text);
double positive_length_from(std::string_view text);
/// "60MB" or "8GiB".
std::int64_t bytes_from(std::string_view text);
/// "31,41,41" or "31x41x41".
Shape shape_from(std::string_view text);

/// A parser of values with commas between them.
template <class Parse>
auto list_of(Parse parse) {
  return [parse](std::string_view text) {
    std::vector<decltype(parse(text))> values;
    for (const std::string_view word : words_of(text, ",")) values.push_back(parse(word));
    require(!values.empty(), "a value is needed");
    return values;
  };
}

/// "0.3um,0.13um,0.13um" as (z, y, x) in micrometres; z is 0 if there are only two.
std::array<double, 3> voxel_size_from(std::string_view text);

/// "0.3 x 0.13 x 0.13 um", with "?" for 0. Sizes under 10 nm are given in angstroms.
std::string voxel_size_text(const std::vector<double>& sizes);

}  // namespace wavefold::cli
