#include "io/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <mutex>
#include <random>
#include <set>
#include <system_error>
#include <utility>

namespace wavefold::io {
namespace {

namespace fs = std::filesystem;

std::string last_error() { return std::generic_category().message(errno); }

struct Unfinished {
  std::mutex mutex;
  std::set<Path> files;
};

Unfinished& unfinished() {
  static auto* kept = new Unfinished;  // never destroyed: a signal may come while the process exits
  return *kept;
}

}  // namespace

std::string extension_under_gzip(const Path& path) {
  const Path name = lowercase(path.filename().string());
  return (name.extension() == ".gz" ? name.stem() : name).extension().string();
}

std::string stem_under_gzip(const Path& path) {
  return (lowercase(path.extension().string()) == ".gz" ? path.stem() : path).stem().string();
}

void make_folder(const Path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) fail(folder, "cannot make the folder: ", error.message());
}

File::File(const Path& path)
    : path_(path), descriptor_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) fail(path_, "cannot open: ", last_error());
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

std::int64_t File::size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) fail(path_, "cannot read: ", last_error());
  return status.st_size;
}

void File::require_size(std::int64_t bytes) const {
  if (size() < bytes)
    fail(path_, "the file is truncated: it has ", size(), " bytes, but needs at least ", bytes);
}

void File::read(std::int64_t offset, void* to, std::int64_t bytes) const {
  for (std::int64_t done = 0; done < bytes;) {
    const auto count = pread(descriptor_, static_cast<std::byte*>(to) + done, bytes - done, offset + done);
    if (count < 0 && errno != EINTR) fail(path_, "cannot read: ", last_error());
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
    if (count < 0 && errno != EINTR) fail(path_, "cannot write: ", last_error());
    done += std::max<std::int64_t>(count, 0);
  }
}

TemporaryFile::TemporaryFile(const Path& original) {
  path_ = original;
  std::string name = fs::temp_directory_path() / "wavefold-XXXXXX";
  descriptor_ = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor_ < 0) fail(path_, "cannot unpack it to ", name, ": ", last_error());
  unlink(name.c_str());
}

PendingFile::PendingFile(const Path& path, bool overwrite) : overwrite_(overwrite) {
  path_ = path;
  std::error_code error;
  target_ = fs::weakly_canonical(fs::absolute(path), error);
  if (error) fail(path_, "cannot write: ", error.message());
  require_replaceable();
  hidden_ = target_.parent_path() / concat(".wavefold-", getpid(), "-", std::random_device{}(), ".part");
  const std::scoped_lock lock(unfinished().mutex);
  descriptor_ = ::open(target_.parent_path().c_str(), O_RDWR | O_TMPFILE | O_CLOEXEC, 0666);
  if (descriptor_ >= 0) return;
  // Network file systems have no nameless files.
  descriptor_ = ::open(hidden_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor_ < 0)
    fail(path_, "cannot write in the folder ", target_.parent_path().string(), ": ", last_error());
  unfinished().files.insert(hidden_);
}

PendingFile::~PendingFile() {
  const std::scoped_lock lock(unfinished().mutex);
  if (unfinished().files.erase(hidden_) > 0) unlink(hidden_.c_str());
}

void PendingFile::require_replaceable() const {
  if (!fs::exists(target_)) return;
  if (!fs::is_regular_file(target_)) fail(path_, "cannot write: it exists, and is not a plain file");
  if (!overwrite_) fail(path_, "the file exists; --overwrite replaces it");
  if (access(target_.c_str(), W_OK) != 0) fail(path_, "cannot write: ", last_error());
}

void File::resize(std::int64_t bytes) const {
  struct statvfs disk{};
  const bool is_known = fstatvfs(descriptor_, &disk) == 0 && disk.f_blocks > 0;
  const double room = static_cast<double>(disk.f_bavail) * static_cast<double>(disk.f_frsize);
  if (is_known && room < static_cast<double>(bytes))
    fail(path_, "it needs ", bytes_text(static_cast<double>(bytes)), ", but its disk has only ",
         bytes_text(room), " free");
  if (ftruncate(descriptor_, bytes) != 0) fail(path_, "cannot write: ", last_error());
}

void PendingFile::commit() {
  const std::scoped_lock lock(unfinished().mutex);
  const bool is_nameless = unfinished().files.insert(hidden_).second;
  const std::string own = concat("/proc/self/fd/", descriptor_);
  if ((is_nameless && linkat(AT_FDCWD, own.c_str(), AT_FDCWD, hidden_.c_str(), AT_SYMLINK_FOLLOW) != 0) ||
      ::close(std::exchange(descriptor_, -1)) != 0)
    fail(path_, "cannot write: ", last_error());
  require_replaceable();
  if (struct stat old{}; stat(target_.c_str(), &old) == 0) chmod(hidden_.c_str(), old.st_mode & 0777U);
  if (rename(hidden_.c_str(), target_.c_str()) != 0) fail(path_, "cannot write: ", last_error());
  unfinished().files.erase(hidden_);
}

void PendingFile::abandon_all() {
  unfinished().mutex.lock();
  for (const Path& file : unfinished().files) unlink(file.c_str());
}

}  // namespace wavefold::io
