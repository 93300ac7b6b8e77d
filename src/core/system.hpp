#pragma once

// The operating system, apart from its files, which are in "io/system.cpp". It is Linux.

#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

#include "wavefold/process.hpp"

namespace wavefold {

std::int64_t process_id();

std::string cpu_model();
/// Those that this process may run on.
int allowed_cores();

std::int64_t total_host_memory();
/// What the machine has free, within the process's limit on its address space.
double available_host_memory();
void prefer_huge_pages(void* data, std::int64_t bytes);
/// Has the system back these pages now, so that a later first write does not stall. Contents are kept.
void prefault(void* data, std::int64_t bytes);
/// Lets the system take these whole pages back whenever it needs them. Contents are lost.
void offer_back(void* data, std::int64_t bytes);

/// A shared library, which stays loaded. A bare name is sought along the program's run path too.
class SharedLibrary {
 public:
  explicit SharedLibrary(const std::string& name);

  explicit operator bool() const { return handle_ != nullptr; }
  /// Why it could not be loaded.
  [[nodiscard]] const std::string& problem() const { return problem_; }
  /// Null if it or the symbol is missing.
  [[nodiscard]] void* find(const char* symbol) const;

 private:
  void* handle_;
  std::string problem_;
};

/// While it lives, a signal that would end the process at once is put off, whichever thread gets it.
class SignalsHeld {
 public:
  SignalsHeld();
  SignalsHeld(const SignalsHeld&) = delete;
  SignalsHeld& operator=(const SignalsHeld&) = delete;
  ~SignalsHeld();

 private:
  std::unique_lock<std::mutex> turn_;
  std::vector<int> held_;
};

}  // namespace wavefold
