#include "io/file.hpp"

#include <algorithm>
#include <system_error>

namespace wavefold::io {

namespace fs = std::filesystem;

std::string extension_of(const Path& path) { return lowercase(path.extension().string()); }

std::string extension_under_gzip(const Path& path) {
  const Path name = lowercase(path.filename().string());
  return (name.extension() == ".gz" ? name.stem() : name).extension().string();
}

std::string stem_under_gzip(const Path& path) {
  return (lowercase(path.extension().string()) == ".gz" ? path.stem() : path).stem().string();
}

std::uint64_t version_of_store(const Path& folder) {
  std::uint64_t sum = version_of(folder);
  std::error_code gone;
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, gone),
       end;
       !gone && entry != end; entry.increment(gone))
    sum += version_of(entry->path());
  return sum;
}

void require_version(const Path& path, std::uint64_t now, std::uint64_t before) {
  if (now != before) fail(path, "it has changed since it was opened, so old and new data could be mixed");
}

void make_folder(const Path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) fail(folder, "cannot make the folder: {}", error.message());
}

void File::require_size(std::int64_t bytes) const {
  if (size() < bytes)
    fail(path_, "the file is truncated: it has {} bytes, but needs at least {}", size(), bytes);
}

std::string File::head(std::int64_t bytes) const {
  std::string text(std::min(bytes, size()), '\0');
  read(0, text.data(), std::ssize(text));
  return text;
}

}  // namespace wavefold::io
