// A folder with one TIFF file for each plane. The numbers that vary in the names are its axes.

#include <algorithm>
#include <cstring>
#include <map>
#include <set>

#include "io/formats.hpp"
#include "io/tiff/stack.hpp"

namespace wavefold::io {
namespace {

using namespace tiff;

constexpr std::string_view kDigits = "0123456789";

std::vector<Path> list_files(const Path& folder) {
  std::vector<Path> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::string extension = lowercase(entry.path().extension().string());
    const bool hidden = entry.path().filename().string().starts_with('.');
    if (!hidden && (extension == ".tif" || extension == ".tiff")) files.push_back(entry.path());
  }
  if (files.empty()) fail(folder, "this is a folder, and there are no .tif files in it");
  std::ranges::sort(files, [](const Path& a, const Path& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  return files;
}

/// A name's runs of digits, each with the word before it.
std::vector<std::pair<std::string, std::string>> numbers_in_name(const Path& file) {
  const std::string name = lowercase(file.stem().string());
  std::vector<std::pair<std::string, std::string>> numbers;
  for (auto first = name.find_first_of(kDigits); first != std::string::npos;) {
    const auto end = name.find_first_not_of(kDigits, first);
    const auto words = words_of(std::string_view(name).substr(0, first), formatted("{}_-. ", kDigits));
    numbers.emplace_back(words.empty() ? "" : words.back(), name.substr(first, end - first));
    first = name.find_first_of(kDigits, end);
  }
  return numbers;
}

ImageInfo axes_of(const std::vector<Path>& files, const Path& folder, const OpenOptions& options) {
  static const std::map<std::string, char> letters{
      {"c", 'C'},    {"ch", 'C'},    {"channel", 'C'}, {"w", 'C'},     {"t", 'T'},    {"tp", 'T'},
      {"time", 'T'}, {"frame", 'T'}, {"z", 'Z'},       {"slice", 'Z'}, {"plane", 'Z'}};
  const auto first = numbers_in_name(files.front());
  std::vector<std::set<std::string>> values(first.size());
  for (const Path& file : files) {
    const auto numbers = numbers_in_name(file);
    for (std::size_t i = 0; i < std::min(numbers.size(), first.size()); ++i)
      values[i].insert(numbers[i].second);
  }
  ImageInfo info;
  for (std::size_t i = 0; i < first.size(); ++i) {
    // A number that differs in every name, such as a counter or a time stamp, is no axis among several.
    if (values[i].size() == 1 || values[i].size() == files.size()) continue;
    info.shape.push_back(std::ssize(values[i]));
    if (const auto letter = letters.find(first[i].first); letter != letters.end())
      info.axes += letter->second;
  }
  const bool is_grid =
      info.shape.size() > 1 && info.shape.size() < 4 && element_count(info.shape) == std::ssize(files);
  if (is_grid && (info.axes.size() == info.shape.size() || !options.axes.empty())) return info;
  if (is_grid || (!info.axes.empty() && options.axes.empty())) {
    fail(folder, "several numbers vary in its {} names (they take {} values); {}", files.size(),
         shape_text(info.shape),
         is_grid ? "name them with `axes`, as in CZYX"
                 : "some planes are missing, or else give `axes=\"ZYX\"`");
  }
  return {.shape = {std::ssize(files)}, .axes = "Z"};
}

}  // namespace

std::unique_ptr<Reader> open_tiff_folder(const Path& folder, const OpenOptions& options) {
  const std::vector<Path> files = list_files(folder);
  const Stack first = stack_of(list_pages(files.front()), {});
  if (first.files.size() == files.size() && files.size() > 1)
    return open_tiff(files.front(), options);  // OME-XML lists them
  Stack stack{.info = axes_of(files, folder, options), .files = files};
  stack.info.voxel_size = first.info.voxel_size;
  for (const Path& file : files) {
    const Stack one = stack_of(list_pages(file), {});
    if (const auto planes = element_count(one.info.shape); planes > 1) {
      fail(file, "it has {} planes, but each file of a folder must be one plane", planes);
    }
    stack.planes.push_back({.file = stack.planes.size(), .page = one.planes.front().page});
  }
  return open_stack(std::move(stack), folder, options);
}

}  // namespace wavefold::io
