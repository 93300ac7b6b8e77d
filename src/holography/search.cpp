#include "holography/search.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/text.hpp"

namespace wavefold::holography {

Interval ordered(Interval interval) {
  require(std::isfinite(interval[1] - interval[0]) && interval[0] != interval[1],
          "an interval needs two different, finite ends, not {} and {}", interval[0], interval[1]);
  std::ranges::sort(interval);
  return interval;
}

Best maximize(const std::function<double(double)>& function, Interval interval, std::array<Best, 3> best,
              double tolerance) {
  constexpr int kMostRounds = 50;
  constexpr double kGolden = 2 - std::numbers::phi;
  auto& [low, high] = interval;
  std::ranges::sort(best, std::greater{}, &Best::value);  // they stay the best three so far, in order
  double step = high - low;
  double step_before = step;
  for (int round = 0; round < kMostRounds && std::max(best[0].at - low, high - best[0].at) > tolerance;
       ++round) {
    const double at = best[0].at;
    const double wider = high - at > at - low ? high - at : low - at;
    // The top of the parabola through the three is taken if it lies inside and the steps are shrinking.
    const double a = (at - best[1].at) * (best[0].value - best[2].value);
    const double b = (at - best[2].at) * (best[0].value - best[1].value);
    const double to_top = ((at - best[2].at) * b - (at - best[1].at) * a) / (2 * (a - b));
    const bool is_sound =
        std::abs(to_top) < std::abs(step_before) / 2 && at + to_top > low && at + to_top < high;
    step_before = is_sound ? step : wider;
    step = is_sound ? to_top : kGolden * wider;
    if (std::abs(step) < tolerance / 2) step = std::copysign(tolerance / 2, wider);

    const Best next{at + step, function(at + step)};
    if (next.value > best[0].value) {
      (step > 0 ? low : high) = at;
      best = {next, best[0], best[1]};
      continue;
    }
    (step > 0 ? high : low) = next.at;
    if (next.value >= best[1].value || best[1].at == at) {
      best = {best[0], next, best[1]};
    } else if (next.value >= best[2].value || best[2].at == at || best[2].at == best[1].at) {
      best[2] = next;
    }
  }
  return best[0];
}

std::optional<std::vector<double>> solve_normal(std::span<const double> matrix, std::span<const double> right,
                                                int count) {
  // Cholesky's L L' = matrix; then L y = right, and L' x = y.
  std::vector<double> lower(matrix.begin(), matrix.end());
  const auto at = [&](int i, int j) -> double& { return lower[i * (i + 1) / 2 + j]; };
  std::vector<double> unknowns(right.begin(), right.begin() + count);
  for (int i = 0; i < count; ++i) {
    for (int j = 0; j <= i; ++j) {
      for (int k = 0; k < j; ++k) at(i, j) -= at(i, k) * at(j, k);
      if (j == i && !(at(i, i) > 1e-11 * matrix[0])) return std::nullopt;
      at(i, j) = j < i ? at(i, j) / at(j, j) : std::sqrt(at(i, i));
      unknowns[i] = j < i ? unknowns[i] - at(i, j) * unknowns[j] : unknowns[i] / at(i, i);
    }
  }
  for (int i = count - 1; i >= 0; --i) {
    for (int j = i + 1; j < count; ++j) unknowns[i] -= at(j, i) * unknowns[j];
    unknowns[i] /= at(i, i);
  }
  return unknowns;
}

}  // namespace wavefold::holography
