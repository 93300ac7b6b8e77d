#include "workflows/selection.hpp"

#include <algorithm>

#include "io/file.hpp"
#include "io/literals.hpp"

namespace wavefold::workflows {
namespace {

std::optional<std::int64_t> index_in(std::string_view text) {
  const Shape numbers = io::sizes_in(text).value_or(Shape{});
  return numbers.size() == 1 ? std::optional(numbers[0]) : std::nullopt;
}

}  // namespace

std::vector<std::int64_t> chosen_times(const ImageOptions& options, std::int64_t count, const Path& name) {
  std::vector<std::int64_t> times;
  for (const std::string_view text : options.times) {
    const std::size_t colon = text.find(':');
    const bool is_range = colon != std::string::npos;
    const auto first = colon == 0 ? 0 : index_in(text.substr(0, colon));
    const auto end =
        !is_range
            ? first.value_or(0) + 1
            : (text.ends_with(':') && colon + 1 == text.size() ? count : index_in(text.substr(colon + 1)));
    if (!first || !end || (*end <= *first && *first < count))
      throw UsageError(
          formatted("`time` takes numbers from 0, or FIRST:END with END beyond FIRST, not \"{}\"", text));
    if (*first >= count || *end > count)
      io::fail(name, "it has {}, counted from 0, so `time` cannot be {}", counted(count, "time point"), text);
    for (std::int64_t time = *first; time < *end; ++time) times.push_back(time);
  }
  return times;
}

std::vector<std::int64_t> chosen_channels(const ImageOptions& options, std::int64_t count,
                                          const std::vector<std::string>& names, const Path& name) {
  std::vector<std::int64_t> channels;
  for (const std::string& text : options.channels) {
    if (const auto number = index_in(text.substr(text.starts_with('#') ? 1 : 0)); number && *number < count) {
      if (const auto named = std::ranges::find(names, text);
          named != names.end() && named - names.begin() != *number) {
        io::fail(name,
                 "`channel` is {}, which may be the channel \"{}\" or the channel \"{}\"; give `channel=#{}` "
                 "for the one at that place, or `channel=#{}`",
                 text, names[*number], text, *number, named - names.begin());
      }
      channels.push_back(*number);
      continue;
    }
    const bool is_exact = std::ranges::count(names, text) > 0;
    const auto fits = [&](const std::string& own) {
      return is_exact ? own == text : lowercase(own) == lowercase(text);
    };
    if (const auto fitting = std::ranges::count_if(names, fits); fitting != 1) {
      std::string known;
      for (std::size_t c = 0; c < names.size(); ++c)
        known += formatted("{} {} \"{}\"", c == 0 ? ":" : ",", c, names[c]);
      io::fail(name, "`channel` is \"{}\", but that names {} of its {}, counted from 0{}", text,
               fitting == 0 ? "none" : "several", counted(count, "channel"), known);
    }
    channels.push_back(std::ranges::find_if(names, fits) - names.begin());
  }
  return channels;
}

}  // namespace wavefold::workflows
