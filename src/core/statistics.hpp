#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace wavefold {

/// NaN if there are no values. Of an even count it is the mean of the middle two.
template <class T>
double median(std::vector<T> values) {
  if (values.empty()) return NAN;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return values.size() % 2 == 1 ? *middle : 0.5 * *middle + 0.5 * *std::max_element(values.begin(), middle);
}

}  // namespace wavefold
