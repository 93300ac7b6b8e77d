#pragma once

// What the command shows besides its report.

#include <chrono>
#include <string>

namespace wavefold::cli {

/// Where the description of a flag starts.
inline constexpr std::size_t kHelpColumn = 32;

/// A bar with the time left, on stderr if that is a terminal. It is wiped at the end.
class ProgressBar {
 public:
  explicit ProgressBar(bool quiet);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  /// `fraction` runs from 0 to 1 for each activity.
  void show(std::string_view activity, double fraction);

 private:
  using Clock = std::chrono::steady_clock;

  bool is_visible_;
  std::string activity_;
  Clock::time_point start_ = Clock::now();  ///< Of the activity.
  Clock::time_point called_ = start_;
  Clock::time_point shown_{};
};

/// Writes a line to stderr, over any bar.
void print_notice(const std::string& line);

/// Breaks a text that starts at `column` to fit the terminal. In a pipe it stays on one line, for grep.
std::string wrapped_for_terminal(std::string text, std::size_t column);

}  // namespace wavefold::cli
