#pragma once

// Calls into the library without the GIL.

#include <nanobind/nanobind.h>

#include <chrono>
#include <string>

#include "wavefold/device.hpp"

namespace wavefold::python {

/// While it lives, this thread works without the GIL. Its work ends early with `KeyboardInterrupt` after
/// Ctrl-C, and with `SystemExit` when another thread leaves the interpreter.
class Call {
 public:
  Call();
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

 private:
  void listen();

  std::chrono::steady_clock::time_point listened_ = std::chrono::steady_clock::now();
  CancelScope cancel_{[this] { listen(); }};
  PyThreadState* thread_ = nullptr;
};

/// Calls `work` so. Its arguments are made before, with the GIL.
template <class Work, class... Arguments>
auto released(const Work& work, const Arguments&... arguments) {
  const Call call;
  return work(arguments...);
}

/// Notes are the bytes that the tasks of a distributed job pass to each other.
inline std::string notes_in(const nanobind::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

/// Calls `work` without the GIL, and hands the notes that it gives to Python.
template <class Work, class... Arguments>
nanobind::bytes notes_from(const Work& work, const Arguments&... arguments) {
  const std::string notes = released(work, arguments...);
  return nanobind::bytes(notes.data(), notes.size());
}

}  // namespace wavefold::python
