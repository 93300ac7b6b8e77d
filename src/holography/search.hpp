#pragma once

// Small numerical solvers on the host.

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "wavefold/holography/focus.hpp"

namespace wavefold::holography {

/// In rising order. Throws unless they are finite and differ.
Interval ordered(Interval interval);

struct Best {
  double at;
  double value;
};

/// The greatest value of a function within an interval, by Brent's method, from three points where it is
/// known, which may be the same.
Best maximize(const std::function<double(double)>& function, Interval interval, std::array<Best, 3> best,
              double tolerance);
inline Best maximize(const std::function<double(double)>& function, Interval interval, Best start,
                     double tolerance) {
  return maximize(function, interval, std::array{start, start, start}, tolerance);
}

/// Solves normal equations for their first `count` unknowns. `matrix` is the lower triangle, row by row.
/// There is no solution if it is singular.
std::optional<std::vector<double>> solve_normal(std::span<const double> matrix, std::span<const double> right,
                                                int count);

}  // namespace wavefold::holography
