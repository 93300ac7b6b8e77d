#include "core/system.hpp"

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <thread>

#include "core/control_groups.hpp"

namespace wavefold {
namespace {

sem_t signalled;
std::atomic<int> ending_signal = 0;

/// A handler may do little more than this, so a thread does the rest.
void note_signal(int signal) {
  ending_signal = signal;
  sem_post(&signalled);
}

std::mutex holding_signals;
std::atomic<int> put_off = 0;

void put_signal_off(int signal) { put_off = signal; }

}  // namespace

std::int64_t process_id() { return getpid(); }

void on_fork_in_child(void (*reset)()) { pthread_atfork(nullptr, nullptr, reset); }

std::string cpu_model() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const auto colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "CPU";
}

int allowed_cores() {
  if (cpu_set_t allowed; sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

std::int64_t total_host_memory() { return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE); }

double available_host_memory() {
  const auto available_kb = read_number("/proc/meminfo", "MemAvailable:");
  const double bytes = available_kb ? *available_kb * 1024 : static_cast<double>(total_host_memory());
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return bytes;
  const double mapped = read_number("/proc/self/status", "VmSize:").value_or(0) * 1024;
  return std::min(bytes, static_cast<double>(limit.rlim_cur) - mapped);
}

void prefer_huge_pages(void* data, std::int64_t bytes) { madvise(data, bytes, MADV_HUGEPAGE); }

void prefault(void* data, std::int64_t bytes) {
  constexpr int kPopulateWrite = 23;  // which older headers lack, and kernels before 5.14 refuse
  const auto misalignment =
      static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(data) % sysconf(_SC_PAGE_SIZE));
  madvise(static_cast<std::byte*>(data) - misalignment, bytes + misalignment, kPopulateWrite);
}

void offer_back(void* data, std::int64_t bytes) { madvise(data, bytes, MADV_FREE); }

void return_freed_memory() { mallopt(M_MMAP_THRESHOLD, 1 << 18); }

SharedLibrary::SharedLibrary(const std::string& name)
    : handle_(dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL)), problem_(handle_ == nullptr ? dlerror() : "") {}

void* SharedLibrary::find(const char* symbol) const {
  return handle_ == nullptr ? nullptr : dlsym(handle_, symbol);
}

void end_on_signals(std::function<void()> clean_up) {
  sem_init(&signalled, 0, 0);
  std::thread([last_step = std::move(clean_up)] {
    while (sem_wait(&signalled) != 0) {
    }
    last_step();
    std::_Exit(128 + ending_signal);
  }).detach();
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU}) std::signal(signal, note_signal);
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) std::signal(SIGHUP, note_signal);  // nohup has it ignored
  for (const int signal : {SIGXFSZ, SIGPIPE}) std::signal(signal, SIG_IGN);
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

bool standard_error_is_terminal() { return isatty(STDERR_FILENO) == 1; }

int terminal_width() {
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

}  // namespace wavefold
