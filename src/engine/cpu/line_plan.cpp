#include "engine/cpu/line_plan.hpp"

#include <algorithm>

#include "engine/exact_fft.hpp"
#include "engine/lengths.hpp"
#include "engine/stages.hpp"

namespace wavefold::engine::cpu {
namespace {

/// A larger butterfly spills so many vector registers that one more stage is cheaper.
constexpr int kRoomyRadix = 10;

/// Large primes first, then few and even radices with the largest last, where it needs no twiddles.
std::vector<int> choose_radices(int length) {
  std::vector<int> radices;
  int smooth = 1;
  int largest = kRoomyRadix;
  for (int factor = 2; length > 1; ++factor) {
    for (; length % factor == 0; length /= factor) {
      if (factor > kLargestRadix) {
        radices.push_back(factor);
      } else {
        smooth *= factor;
        largest = std::max(largest, factor);
      }
    }
  }
  if (smooth > 1) {
    const Radices split = fewest_stages(smooth, largest);
    std::ranges::copy(split.list(), std::back_inserter(radices));
  }
  return radices;
}

}  // namespace

template <class Real>
LinePlan<Real>::LinePlan(int length) {
  const std::vector<int> radices = choose_radices(length);
  int span = length;
  for (const int radix : radices) {
    auto& twiddles = tables_.emplace_back();
    append_twiddles(twiddles, span, radix);
    span /= radix;
    stages_.push_back({.radix = radix, .stride = span, .twiddles = twiddles.data()});
    if (radix > kLargestRadix) add_chirp(stages_.back());
  }
  for (int k = 0; k < length; ++k) position_.push_back(position_of(k, length, radices));
  line_.length = length;
  line_.stage_count = static_cast<int>(stages_.size());
  line_.stages = stages_.data();
  line_.position = position_.data();
}

template <class Real>
void LinePlan<Real>::add_chirp(typename Line<Real>::Stage& stage) {
  const std::int64_t prime = stage.radix;
  const int length = fast_length(2 * stage.radix - 1);
  const Line<Real>& convolution = convolutions_.emplace_back(std::make_unique<LinePlan>(length))->line();
  std::vector<Complex<Real>> chirp;
  std::vector<std::complex<double>> taps(length);
  for (std::int64_t n = 0; n < prime; ++n) {
    const double turns = static_cast<double>(n * n % (2 * prime)) / static_cast<double>(2 * prime);
    chirp.push_back(unit_root<Real>(turns));
    taps[n] = taps[(length - n) % length] = std::polar(1.0 / length, 2 * std::numbers::pi * turns);
  }
  exact_fft(taps, {length}, Sign::forward);
  std::vector<Complex<Real>> spectrum(length);
  for (int k = 0; k < length; ++k) {
    spectrum[convolution.position[k]] = {static_cast<Real>(taps[k].real()),
                                         static_cast<Real>(taps[k].imag())};
  }
  stage.convolution = &convolution;
  stage.chirp = tables_.emplace_back(std::move(chirp)).data();
  stage.chirp_spectrum = tables_.emplace_back(std::move(spectrum)).data();
  line_.scratch = std::max(line_.scratch, length);
}

template class LinePlan<float>;
template class LinePlan<double>;

}  // namespace wavefold::engine::cpu
