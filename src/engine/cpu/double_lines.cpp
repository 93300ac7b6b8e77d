// Complex transforms in float64. They are for accuracy, so lanes are gathered one element at a time.

#include "engine/cpu/line_fft.hpp"
#include "engine/cpu/natural_passes.hpp"
#include "engine/cpu/simd.hpp"

namespace wavefold::engine::cpu {

template <Isa Set>
void transform_lines(const Line<double>& plan, bool inverse, Complex<double>* first, std::int64_t stride,
                     std::int64_t line_stride, int count, void* scratch) {
  constexpr int kWidth = kLanes / 2;
  using Doubles = double __attribute__((vector_size(sizeof(Vector))));
  auto* line = static_cast<Complex<Doubles>*>(scratch);
  Prefetch nothing;
  const LineFft<Doubles, double> fft(plan, line + plan.length, nothing);
  for (; count > 0; count -= kWidth, first += kWidth * line_stride) {
    for (int i = 0; i < plan.length; ++i) {
      Complex<Doubles> value{};
      for (int lane = 0; lane < kWidth && lane < count; ++lane) {
        value.re[lane] = first[i * stride + lane * line_stride].re;
        value.im[lane] = first[i * stride + lane * line_stride].im;
      }
      line[inverse ? plan.position[i] : i] = value;
    }
    inverse ? fft.inverse(line) : fft.forward(line);
    for (int i = 0; i < plan.length; ++i) {
      const Complex<Doubles>& value = line[inverse ? i : plan.position[i]];
      for (int lane = 0; lane < kWidth && lane < count; ++lane)
        first[i * stride + lane * line_stride] = {value.re[lane], value.im[lane]};
    }
  }
}

template void transform_lines<kIsa>(const Line<double>&, bool, Complex<double>*, std::int64_t, std::int64_t,
                                    int, void*);

}  // namespace wavefold::engine::cpu
