#pragma once

#include <algorithm>
#include <cmath>
#include <complex>

#include "wavefold/array.hpp"

namespace wavefold {

/// A complex host array's magnitudes, or a real one as it is.
inline Array real_or_magnitudes(const Array& samples) {
  if (!is_complex(samples.dtype())) return samples;
  Array result(samples.shape());
  const auto detect = [&](const auto* first) {
    std::transform(first, first + samples.size(), result.data(),
                   [](std::complex<double> z) { return static_cast<float>(std::sqrt(std::norm(z))); });
  };
  if (samples.dtype() == DType::complex64) detect(samples.data<std::complex<float>>());
  if (samples.dtype() == DType::complex128) detect(samples.data<std::complex<double>>());
  return result;
}

}  // namespace wavefold
