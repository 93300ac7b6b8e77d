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

/// The value with a share of the others, under 1, below it. It is 0 if there are none.
template <class T>
T quantile(std::vector<T> values, double share) {
  if (values.empty()) return 0;
  const auto place = values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size()));
  std::ranges::nth_element(values, place);
  return *place;
}

}  // namespace wavefold
