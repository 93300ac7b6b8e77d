// Telling an atomic model from a map.

#include <algorithm>

#include "io/formats.hpp"
#include "wavefold/cryo_files.hpp"

namespace wavefold::io {

bool is_atomic_model(const Path& path) {
  constexpr std::int64_t kHead = 1024;
  if (!is_regular_file(path)) return false;
  std::string head = File(path).head(kHead);
  if (is_gzip(head)) head = gunzipped(path, kHead)->head(kHead);
  if (head.find('\0') != std::string::npos) return false;
  if (head.starts_with("\xEF\xBB\xBF")) head.erase(0, 3);
  return std::ranges::any_of(words_of(head, "\r\n"), [](std::string_view line) {
    return std::ranges::any_of(
        std::array{"data_", "ATOM ", "HETATM", "HEADER", "REMARK", "CRYST1", "MODEL ", "TITLE "},
        [&](const char* start) { return line.starts_with(start); });
  });
}

}  // namespace wavefold::io
