#include "io/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

namespace wavefold::io {

namespace fs = std::filesystem;

std::string last_error() { return std::generic_category().message(errno); }

std::string extension_of(const Path& path) { return lowercase(path.extension().string()); }

std::string extension_under_gzip(const Path& path) {
  const Path name = lowercase(path.filename().string());
  return (name.extension() == ".gz" ? name.stem() : name).extension().string();
}

std::string stem_under_gzip(const Path& path) {
  return (lowercase(path.extension().string()) == ".gz" ? path.stem() : path).stem().string();
}

std::uint64_t version_of(const Path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return 0;
  std::array<std::int64_t, 5> state{static_cast<std::int64_t>(status.st_dev),
                                    static_cast<std::int64_t>(status.st_ino)};
  if (!S_ISDIR(status.st_mode))
    state = {state[0], state[1], status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
  return std::hash<std::string_view>{}({reinterpret_cast<const char*>(state.data()), sizeof state});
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

File::File(const Path& path)
    : path_(path), descriptor_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) fail(path_, "cannot open: {}", last_error());
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

std::int64_t File::size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) fail(path_, "cannot read: {}", last_error());
  return status.st_size;
}

void File::require_size(std::int64_t bytes) const {
  if (size() < bytes)
    fail(path_, "the file is truncated: it has {} bytes, but needs at least {}", size(), bytes);
}

void File::read(std::int64_t offset, void* to, std::int64_t bytes) const {
  for (std::int64_t done = 0; done < bytes;) {
    const auto count = pread(descriptor_, static_cast<std::byte*>(to) + done, bytes - done, offset + done);
    if (count < 0 && errno != EINTR) fail(path_, "cannot read: {}", last_error());
    if (count == 0) require_size(offset + bytes);
    done += std::max<std::int64_t>(count, 0);
  }
}

std::string File::head(std::int64_t bytes) const {
  std::string text(std::min(bytes, size()), '\0');
  read(0, text.data(), std::ssize(text));
  return text;
}

void File::write(std::int64_t offset, const void* from, std::int64_t bytes) const {
  for (std::int64_t done = 0; done < bytes;) {
    const auto count =
        pwrite(descriptor_, static_cast<const std::byte*>(from) + done, bytes - done, offset + done);
    if (count < 0 && errno != EINTR) fail(path_, "cannot write: {}", last_error());
    done += std::max<std::int64_t>(count, 0);
  }
}

TemporaryFile::TemporaryFile(const Path& original) {
  path_ = original;
  std::string name = fs::temp_directory_path() / "wavefold-XXXXXX";
  descriptor_ = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor_ < 0) fail(path_, "cannot unpack it to {}: {}", name, last_error());
  unlink(name.c_str());
}

void File::resize(std::int64_t bytes) const {
  struct statvfs disk{};
  const bool is_known = fstatvfs(descriptor_, &disk) == 0 && disk.f_blocks > 0;
  const double room = static_cast<double>(disk.f_bavail) * static_cast<double>(disk.f_frsize);
  if (is_known && room < static_cast<double>(bytes))
    fail(path_, "it needs {}, but its disk has only {} free", bytes_text(static_cast<double>(bytes)),
         bytes_text(room));
  if (ftruncate(descriptor_, bytes) != 0) fail(path_, "cannot write: {}", last_error());
}

}  // namespace wavefold::io
