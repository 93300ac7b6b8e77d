#pragma once

#include <chrono>
#include <string>

#include "wavefold/device.hpp"

namespace wavefold::cli {

using Clock = std::chrono::steady_clock;

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// "0.42 s", "3 min 5 s" or "2 h 10 min".
std::string duration_text(double seconds);

/// A bar with the time left, on stderr if that is a terminal. It is wiped at the end.
class Progress {
 public:
  Progress(std::string activity, bool quiet);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// `fraction` runs from 0 to 1.
  void show(double fraction);
  ProgressCallback callback() {
    return [this](int done, int total) { show(static_cast<double>(done) / total); };
  }

 private:
  std::string activity_;
  bool visible_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point shown_{};
};

/// Writes a line to stderr, over any bar.
void print_notice(const std::string& line);

}  // namespace wavefold::cli
