#include "cli/progress.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <iomanip>
#include <iostream>

#include "core/text.hpp"

namespace wavefold::cli {
namespace {

constexpr std::string_view kWipeLine = "\r\033[K";
std::atomic<bool> bar_is_shown = false;

}  // namespace

std::string duration_text(double seconds) {
  if (seconds < 10) return concat(std::fixed, std::setprecision(seconds < 0.1 ? 3 : 2), seconds, " s");
  const auto whole = std::llround(seconds);
  if (whole < 60) return concat(whole, " s");
  if (whole < 3600) return concat(whole / 60, " min ", whole % 60, " s");
  return concat(whole / 3600, " h ", whole / 60 % 60, " min");
}

Progress::Progress(std::string activity, bool quiet)
    : activity_(std::move(activity)), visible_(!quiet && isatty(STDERR_FILENO) == 1) {}

Progress::~Progress() {
  if (bar_is_shown.exchange(false)) std::cerr << kWipeLine;
}

void Progress::show(double fraction) {
  if (!visible_ || fraction <= 0 || seconds_since(shown_) < 0.1) return;
  shown_ = Clock::now();
  constexpr int kWidth = 30;
  const int filled = std::min(kWidth, static_cast<int>(fraction * kWidth));
  const double left = seconds_since(start_) * (1 - fraction) / fraction;
  std::cerr << concat(kWipeLine, activity_, " [", std::string(filled, '#'), std::string(kWidth - filled, '-'),
                      "] ", static_cast<int>(100 * fraction), " %, ",
                      left < 10 ? concat(std::ceil(left), " s") : duration_text(left), " left");
  bar_is_shown = true;
}

void print_notice(const std::string& line) {
  std::cerr << concat(bar_is_shown.exchange(false) ? kWipeLine : "", "wavefold: ", line, "\n");
}

}  // namespace wavefold::cli
