#include "engine/exact_fft.hpp"

#include <vector>

#include "engine/cpu/line_fft.hpp"

namespace wavefold::engine {

void exact_fft(std::span<std::complex<double>> data, const Shape& shape, Sign sign) {
  std::int64_t stride = std::ssize(data);
  for (const std::int64_t length : shape) {
    stride /= length;
    const cpu::LinePlan<double> plan(static_cast<int>(length));
    std::vector<Complex<double>> line(length + plan.line().scratch);
    cpu::Prefetch nothing;
    const cpu::LineFft<double, double> fft(plan.line(), line.data() + length, nothing);
    for (std::int64_t index = 0; index < std::ssize(data) / length; ++index) {
      std::complex<double>* first = &data[index / stride * stride * length + index % stride];
      for (std::int64_t n = 0; n < length; ++n)
        line[n] = {first[n * stride].real(), first[n * stride].imag()};
      fft.forward(line.data());
      for (std::int64_t k = 0; k < length; ++k) {
        const auto& bin = line[plan.line().position[sign == Sign::forward ? k : (length - k) % length]];
        first[k * stride] = {bin.re, bin.im};
      }
    }
  }
}

}  // namespace wavefold::engine
