#include "io/renames.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <ranges>
#include <thread>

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

std::mutex holding_signals;
std::atomic<int> put_off = 0;

void put_signal_off(int signal) { put_off = signal; }

}  // namespace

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

SignalsHeld::SignalsHeld() : turn_(holding_signals) {
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU}) {
    struct sigaction action{};
    if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
    std::signal(signal, put_signal_off);
    held_.push_back(signal);
  }
}

SignalsHeld::~SignalsHeld() {
  for (const int signal : held_) std::signal(signal, SIG_DFL);
  if (const int signal = put_off.exchange(0)) kill(getpid(), signal);
}

}  // namespace wavefold::io
