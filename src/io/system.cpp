// The operating system's calls for "io/file.hpp" and "io/renames.hpp". It is Linux.

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <system_error>
#include <thread>
#include <tuple>
#include <utility>

#include "io/renames.hpp"

namespace wavefold::io {
namespace {

/// Sets errno if it fails.
bool moved(const Rename& step) {
  const char* from = step.from.c_str();
  const char* to = step.to.c_str();
  if (renameat2(AT_FDCWD, from, AT_FDCWD, to, step.replaces ? 0 : RENAME_NOREPLACE) == 0) return true;
  if (errno != EINVAL && errno != ENOSYS) return false;
  // Network file systems lack that flag. A link never replaces either, nor does a folder unless it is empty.
  if (!step.replaces && link(from, to) == 0) return unlink(from) == 0;
  return errno != EEXIST && rename(from, to) == 0;
}

}  // namespace

std::string last_error() { return std::generic_category().message(errno); }

std::uint64_t version_of(const Path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return 0;
  std::array<std::int64_t, 5> state{static_cast<std::int64_t>(status.st_dev),
                                    static_cast<std::int64_t>(status.st_ino)};
  if (!S_ISDIR(status.st_mode))
    state = {state[0], state[1], status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
  return std::hash<std::string_view>{}({reinterpret_cast<const char*>(state.data()), sizeof state});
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

void File::read(std::int64_t offset, void* to, std::int64_t bytes) const {
  for (std::int64_t done = 0; done < bytes;) {
    const auto count = pread(descriptor_, static_cast<std::byte*>(to) + done, bytes - done, offset + done);
    if (count < 0 && errno != EINTR) fail(path_, "cannot read: {}", last_error());
    if (count == 0) require_size(offset + bytes);
    done += std::max<std::int64_t>(count, 0);
  }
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
  std::string name = std::filesystem::temp_directory_path() / "wavefold-XXXXXX";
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
  std::ignore = fallocate(descriptor_, 0, 0, bytes);  // where it works, the writes are quicker
}

bool may_write(const Path& path) { return access(path.c_str(), W_OK) == 0; }

bool File::create_for(const Path& name) {
  constexpr mode_t kMode = 0666;
  descriptor_ = ::open(name.parent_path().c_str(), O_RDWR | O_TMPFILE | O_CLOEXEC, kMode);
  is_nameless_ = descriptor_ >= 0;
  // Network file systems have no nameless files.
  if (!is_nameless_) descriptor_ = ::open(name.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, kMode);
  return descriptor_ >= 0;
}

void File::close_as(const Path& name) {
  const std::string own = formatted("/proc/self/fd/{}", descriptor_);
  if ((is_nameless_ && linkat(AT_FDCWD, own.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0) ||
      ::close(std::exchange(descriptor_, -1)) != 0)
    fail(path_, "cannot write: {}", last_error());
}

void rename_all(const std::vector<Rename>& renames) {
  std::vector<Rename> undoing;
  for (const Rename& step : renames) {
    if (moved(step)) {
      undoing.insert(undoing.begin(), {step.to, step.from});
    } else if (errno != ENOENT || !step.may_be_absent) {
      const std::string cause = errno == EEXIST ? "another program has just written it" : last_error();
      for (const Rename& back : undoing) moved(back);
      fail(step.may_be_absent ? step.from : step.to, "cannot write: {}", cause);
    }
  }
}

FolderLocks::FolderLocks(const std::set<Path>& folders) {
  using namespace std::chrono_literals;
  // Renames take milliseconds, so a lock that is held for long is another program's, as with flock(1).
  const auto deadline = std::chrono::steady_clock::now() + 5s;
  for (const Path& folder : folders) {
    const int descriptor =
        descriptors_.emplace_back(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    while (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
           std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(1ms);
  }
}

FolderLocks::~FolderLocks() {
  for (const int descriptor : descriptors_) ::close(descriptor);
}

}  // namespace wavefold::io
