#pragma once

#include <vector>

namespace wavefold {

/// For values in no order and without NaN, where a GPU waits for the result: it takes a fraction of
/// `std::sort`'s time.
std::vector<float> sorted_in_parts(const std::vector<float>& values, int threads);

}  // namespace wavefold
