#pragma once

#include <complex>
#include <cstdint>
#include <span>

#include "wavefold/array.hpp"

namespace wavefold::engine {

/// The sign of the exponent: negative for forward.
enum class Sign : std::uint8_t { forward, inverse };

/// The unscaled DFT of a host array of any shape over all its axes, in place and in NumPy's order.
/// It is for preparing kernels and tables, in double precision on one thread.
void exact_fft(std::span<std::complex<double>> data, const Shape& shape, Sign sign);

}  // namespace wavefold::engine
