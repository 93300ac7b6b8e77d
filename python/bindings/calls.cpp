#include "calls.hpp"

#include <atomic>
#include <thread>

#include "bindings.hpp"
#include "wavefold/process.hpp"

namespace wavefold::python {
namespace {

namespace nb = nanobind;
using namespace std::chrono_literals;

std::atomic<int> calls_running = 0;
thread_local int own_calls = 0;
std::atomic<unsigned long> main_thread = 0;  ///< Only it runs Python's signal handlers.
std::atomic<bool> is_exiting = false;

[[noreturn]] void end_thread() {
  PyErr_SetNone(PyExc_SystemExit);
  throw nb::python_error();
}

bool is_main_thread() { return PyThread_get_thread_ident() == main_thread; }

/// Python kills a daemon thread that wants the GIL once it is finalising, which C++ does not survive. So
/// their calls are cancelled before that. The wait has an end, as a callback may never return.
void end_calls() {
  is_exiting = true;
  const nb::gil_scoped_release release;
  const auto deadline = std::chrono::steady_clock::now() + 5s;
  while (calls_running > own_calls && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(1ms);
}

}  // namespace

Call::Call() {
  if (is_exiting && !is_main_thread()) end_thread();
  ++calls_running;
  ++own_calls;
  thread_ = PyEval_SaveThread();
}

Call::~Call() {
  try {
    PyEval_RestoreThread(thread_);
  } catch (...) {  // Python is finalising after all
    for (;;) std::this_thread::sleep_for(1h);
  }
  --calls_running;
  --own_calls;
}

void Call::listen() {
  // Taking the GIL can mean waiting for another thread, so that is done only now and then.
  if (is_main_thread() ? std::chrono::steady_clock::now() - listened_ < 40ms : !is_exiting) return;
  const nb::gil_scoped_acquire acquire;
  if (!is_main_thread()) end_thread();
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
  listened_ = std::chrono::steady_clock::now();
}

void bind_calls(nb::module_& /*module*/) {
  main_thread =
      nb::cast<unsigned long>(nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(end_calls));
  on_fork_in_child([] {
    calls_running = own_calls;
    main_thread = PyThread_get_thread_ident();
  });
}

}  // namespace wavefold::python
