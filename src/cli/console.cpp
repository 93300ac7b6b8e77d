#include "console.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <iostream>

#include "wavefold/process.hpp"
#include "wavefold/workflows/report.hpp"

namespace wavefold::cli {
namespace {

constexpr std::string_view kWipeLine = "\r\033[K";
std::atomic<bool> bar_is_shown = false;

}  // namespace

ProgressBar::ProgressBar(bool quiet) : is_visible_(!quiet && standard_error_is_terminal()) {}

ProgressBar::~ProgressBar() {
  if (bar_is_shown.exchange(false)) std::cerr << kWipeLine;
}

void ProgressBar::show(std::string_view activity, double fraction) {
  const Clock::time_point now = Clock::now();
  const Clock::time_point before = std::exchange(called_, now);
  if (activity != activity_) {
    activity_ = activity;
    start_ = fraction > 0 ? before : now;
  }
  if (!is_visible_ || fraction <= 0 || now - shown_ < std::chrono::milliseconds(100)) return;
  shown_ = now;
  constexpr int kWidth = 30;
  const int filled = std::min(kWidth, static_cast<int>(fraction * kWidth));
  const double left = std::chrono::duration<double>(now - start_).count() * (1 - fraction) / fraction;
  std::cerr << fmt::format("{}{} [{:-<{}}] {} %, {} left", kWipeLine, activity, std::string(filled, '#'),
                           kWidth, static_cast<int>(100 * fraction),
                           left < 10 ? fmt::format("{} s", std::ceil(left)) : workflows::duration_text(left));
  bar_is_shown = true;
}

void print_notice(const std::string& line) {
  std::cerr << fmt::format("{}wavefold: {}\n", bar_is_shown.exchange(false) ? kWipeLine : "", line);
}

std::string wrapped_for_terminal(std::string text, std::size_t column) {
  const std::size_t columns = terminal_width();
  if (columns < 2 * column) return text;
  const std::size_t width = columns - column - 1;
  for (std::size_t start = 0; text.size() - start > width;) {
    const std::size_t blank = text.rfind(' ', start + width);
    if (blank == std::string::npos || blank < start) break;
    text[blank] = '\n';
    start = blank + 1;
  }
  return text;
}

}  // namespace wavefold::cli
