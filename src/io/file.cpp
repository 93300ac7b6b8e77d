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

/// With links followed.
Path target_of(const Path& path) {
  std::error_code error;
  Path target = fs::weakly_canonical(fs::absolute(path), error);
  if (error) fail(path, "cannot write: {}", error.message());
  return target;
}

Path hidden_beside(const Path& target) {
  return target.parent_path() / formatted(".wavefold-{}-{}.part", getpid(), std::random_device{}());
}

void require_replaceable(const Path& path, const Path& target, bool overwrite) {
  if (!fs::exists(target)) return;
  if (!fs::is_regular_file(target)) fail(path, "cannot write: it exists, and is not a plain file");
  if (!overwrite) fail(path, "the file exists; `overwrite=True` replaces it");
  if (access(target.c_str(), W_OK) != 0) fail(path, "cannot write: {}", last_error());
}

}  // namespace

std::string extension_of(const Path& path) { return lowercase(path.extension().string()); }

std::string extension_under_gzip(const Path& path) {
  const Path name = lowercase(path.filename().string());
  return (name.extension() == ".gz" ? name.stem() : name).extension().string();
}

std::string stem_under_gzip(const Path& path) {
  return (lowercase(path.extension().string()) == ".gz" ? path.stem() : path).stem().string();
}

void require_not_an_input(const Path& output, const std::vector<Path>& inputs) {
  std::error_code absent;
  const bool is_folder = fs::is_directory(output, absent);
  for (const Path& input : inputs) {
    if (fs::equivalent(output, input, absent)) fail(output, "it is an input, which an output never replaces");
    for (Path above = is_folder ? fs::canonical(input, absent) : Path(); above.has_relative_path();) {
      above = above.parent_path();
      if (fs::equivalent(output, above, absent))
        fail(output, "it holds the input {}, which an output never replaces", input);
    }
  }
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

PendingFile::PendingFile(const Path& path, bool overwrite)
    : overwrite_(overwrite), target_(target_of(path)), hidden_(hidden_beside(target_)) {
  path_ = path;
  require_replaceable(path_, target_, overwrite_);
  const std::scoped_lock lock(unfinished().mutex);
  descriptor_ = ::open(target_.parent_path().c_str(), O_RDWR | O_TMPFILE | O_CLOEXEC, 0666);
  if (descriptor_ >= 0) return;
  // Network file systems have no nameless files.
  descriptor_ = ::open(hidden_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor_ < 0) fail(path_, "cannot write in the folder {}: {}", target_.parent_path(), last_error());
  unfinished().files.insert(hidden_);
}

PendingFile::~PendingFile() {
  const std::scoped_lock lock(unfinished().mutex);
  if (unfinished().files.erase(hidden_) > 0) unlink(hidden_.c_str());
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

void PendingFile::commit() {
  const std::scoped_lock lock(unfinished().mutex);
  const bool is_nameless = unfinished().files.insert(hidden_).second;
  const std::string own = formatted("/proc/self/fd/{}", descriptor_);
  if ((is_nameless && linkat(AT_FDCWD, own.c_str(), AT_FDCWD, hidden_.c_str(), AT_SYMLINK_FOLLOW) != 0) ||
      ::close(std::exchange(descriptor_, -1)) != 0)
    fail(path_, "cannot write: {}", last_error());
  require_replaceable(path_, target_, overwrite_);
  if (struct stat old{}; stat(target_.c_str(), &old) == 0) chmod(hidden_.c_str(), old.st_mode & 0777U);
  if (rename(hidden_.c_str(), target_.c_str()) != 0) fail(path_, "cannot write: {}", last_error());
  unfinished().files.erase(hidden_);
}

void PendingFile::abandon_all() {
  unfinished().mutex.lock();
  std::error_code ignored;
  for (const Path& file : unfinished().files) fs::remove_all(file, ignored);
}

PendingPath::PendingPath(const Path& path, bool overwrite)
    : path_(path), overwrite_(overwrite), target_(target_of(path)), folder_(hidden_beside(target_)) {
  require_place();
  const std::scoped_lock lock(unfinished().mutex);
  if (mkdir(folder_.c_str(), 0777) != 0)
    fail(path_, "cannot write in the folder {}: {}", target_.parent_path(), last_error());
  unfinished().files.insert(folder_);
}

PendingPath::~PendingPath() {
  const std::scoped_lock lock(unfinished().mutex);
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
  unfinished().files.erase(folder_);
}

void PendingPath::commit() {
  const std::scoped_lock lock(unfinished().mutex);
  if (!fs::exists(hidden_path()) || std::distance(fs::directory_iterator(folder_), {}) != 1)
    fail(path_, "its writer must make one file or folder, at the path that it is given");
  require_place();
  std::error_code error;
  const bool was_folder = fs::is_directory(target_, error);
  if (was_folder && !fs::is_directory(hidden_path())) fail(path_, "cannot write: it exists, and is a folder");
  // What a folder replaces is moved in beside it first, and goes with the hidden folder.
  const bool swaps = fs::is_directory(hidden_path()) && fs::exists(target_, error);
  const Path aside = hidden_path() += ".old";
  if (swaps && rename(target_.c_str(), aside.c_str()) != 0) fail(path_, "cannot write: {}", last_error());
  fs::rename(hidden_path(), target_, error);
  if (error && swaps) fs::rename(aside, target_);
  if (error) fail(path_, "cannot write: {}", error.message());
}

void PendingPath::require_place() const {
  std::error_code absent;
  if (!fs::is_directory(target_, absent)) return require_replaceable(path_, target_, overwrite_);
  if (!overwrite_) fail(path_, "the folder exists; `overwrite=True` replaces it");
}

}  // namespace wavefold::io
