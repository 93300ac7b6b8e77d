#include <pthread.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "cli/commands.hpp"
#include "cli/progress.hpp"
#include "io/file.hpp"

namespace {

using namespace wavefold::cli;

/// One thread takes the signals that end a job, so that Ctrl-C is prompt whatever the others are doing.
void end_on_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU}) sigaddset(&signals, signal);
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaddset(&signals, SIGHUP);  // nohup has it ignored
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // A limit on file sizes and a closed pipe then give ordinary errors.
  for (const int signal : {SIGXFSZ, SIGPIPE}) std::signal(signal, SIG_IGN);
  std::thread([signals] {
    int signal = 0;
    sigwait(&signals, &signal);
    wavefold::io::PendingFile::abandon_all();
    print_notice("interrupted");
    std::_Exit(128 + signal);
  }).detach();
}

CommandEntry holo_commands() {
  return {
      "holo",
      "Reconstruct, focus, propagate and convert holograms",
      "wavefold holo focus wavefold-demo/field.ohc",
      nullptr,
      {holo_reconstruct_command(), holo_focus_command(), holo_propagate_command(), holo_convert_command()}};
}

}  // namespace

int main(int argc, char** argv) {
  try {
    end_on_signals();
    dispatch(
        argc, argv,
        {demo_command(), devices_command(), info_command(), psf_command(), convolve_command(),
         deconvolve_command(), multiview_command(), deskew_command(), offsets_command(), compare_command(),
         fsc_command(), align_command(), average_command(), match_command(), holo_commands()});
    return 0;
  } catch (const UsageError& error) {
    print_notice(error.what());
    return 2;
  } catch (const std::bad_alloc&) {
    print_notice("out of memory");
  } catch (const std::exception& error) {
    print_notice(error.what());
  }
  return 1;
}
