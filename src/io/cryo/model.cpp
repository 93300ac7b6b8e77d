// The files of atomic models.

#include <algorithm>

#include "io/cryo/gemmi.hpp"
#include "io/formats.hpp"
#include "io/text_file.hpp"

namespace wavefold::io {

bool is_atomic_model(const Path& path) {
  constexpr std::int64_t kHead = 1 << 20;  // the records before the atoms may be many
  if (!is_regular_file(path)) return false;
  std::string head = File(path).head(kHead);
  if (is_gzip(head)) head = gunzipped(path, kHead)->head(kHead);
  if (head.find('\0') < 1024) return false;
  if (head.starts_with("\xEF\xBB\xBF")) head.erase(0, 3);
  return std::ranges::any_of(words_of(head, "\r\n"), [](std::string_view line) {
    return std::ranges::any_of(
        std::array{"data_", "ATOM ", "HETATM", "HEADER", "REMARK", "CRYST1", "MODEL ", "TITLE "},
        [&](const char* start) { return line.starts_with(start); });
  });
}

AtomicModel read_atomic_model(const Path& path) {
  constexpr std::int64_t kMostGrowth = 100;  // of gzip on such text
  const File file(path);
  const std::int64_t most = std::min<std::int64_t>(kMostGrowth * file.size(), 2'000'000'000);
  const std::string text =
      as_text(is_gzip(file.head(2)) ? gunzipped(path, most)->head(most) : read_bytes(path), path);
  AtomicModel model;
  try {
    model = parse_atomic_model(text);
  } catch (const std::exception& error) {
    fail(path, "this model cannot be read: {}", error.what());
  }
  if (model.atoms.empty()) fail(path, "the model has no atoms, but a template needs some");
  return model;
}

}  // namespace wavefold::io
