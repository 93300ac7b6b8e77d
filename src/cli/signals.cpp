#include "signals.hpp"

#include <semaphore.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "console.hpp"
#include "wavefold/io.hpp"

namespace wavefold::cli {
namespace {

sem_t signalled;
std::atomic<int> signal_number = 0;

/// A handler may do little more than this, so a thread does the rest.
void note_signal(int signal) {
  signal_number = signal;
  sem_post(&signalled);
}

}  // namespace

void end_on_signals() {
  sem_init(&signalled, 0, 0);
  std::thread([] {
    while (sem_wait(&signalled) != 0) {
    }
    io::abandon_outputs();
    print_notice("interrupted");
    std::_Exit(128 + signal_number);
  }).detach();
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU}) std::signal(signal, note_signal);
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) std::signal(SIGHUP, note_signal);  // nohup has it ignored
  // A limit on file sizes and a closed pipe then give ordinary errors.
  for (const int signal : {SIGXFSZ, SIGPIPE}) std::signal(signal, SIG_IGN);
}

}  // namespace wavefold::cli
