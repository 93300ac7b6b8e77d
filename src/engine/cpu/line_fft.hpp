#pragma once

// Complex transforms in place. With a vector as the element type each lane is a different line, so
// butterflies need no shuffles.

#include <cstddef>

#include "engine/cpu/line_plan.hpp"

namespace wavefold::engine::cpu {

/// Memory that the next piece of work will need. Butterflies ask for a little of it each, so that it arrives
/// while they compute: `runs` runs of `run_bytes`, `run_stride` apart.
struct Prefetch {
  const char* next = nullptr;
  std::ptrdiff_t runs = 0;
  std::ptrdiff_t run_bytes = 0;
  std::ptrdiff_t run_stride = 0;
  std::ptrdiff_t offset = 0;

  template <int CacheLines>
  WAVEFOLD_INLINE void advance() {
    if (runs <= 0) return;
    for (int i = 0; i < CacheLines; ++i) __builtin_prefetch(next + offset + std::ptrdiff_t{64} * i, 0, 2);
    offset += std::ptrdiff_t{64} * CacheLines;
    if (offset >= run_bytes) {
      offset = 0;
      next += run_stride;
      --runs;
    }
  }
};

template <class T, class Real>
class LineFft {
 public:
  using Element = Complex<T>;

  /// `scratch` holds `line.scratch` elements.
  LineFft(const Line<Real>& line, Element* scratch, Prefetch& ahead)
      : line_(line), scratch_(scratch), ahead_(ahead) {}

  /// From natural order to the line's `position`s, and back. Neither scales.
  void forward(Element* data) const { run<false>(data, line_.length, 0); }
  void inverse(Element* data) const { run<true>(data, line_.length, 0); }

 private:
  using Stage = typename Line<Real>::Stage;
  static constexpr std::size_t kCachedBytes = 24 << 10;  // what stays in L1 from stage to stage

  /// The stages from `first` on, over one block of `span` elements.
  template <bool Inverse>
  void run(Element* data, int span, int first) const {
    const int count = line_.stage_count - first;
    if (count > 2 && span * sizeof(Element) > kCachedBytes) {
      const Stage& outer = line_.stages[first];
      if (!Inverse) run_stage<false>(outer, data, span);
      for (int at = 0; at < span; at += outer.stride) run<Inverse>(data + at, outer.stride, first + 1);
      if (Inverse) run_stage<true>(outer, data, span);
      return;
    }
    for (int i = 0; i < count; ++i)
      run_stage<Inverse>(line_.stages[first + (Inverse ? count - 1 - i : i)], data, span);
  }

  template <bool Inverse, int Radix = 2>
  WAVEFOLD_INLINE void run_stage(const Stage& stage, Element* data, int count) const {
    if constexpr (Radix > kLargestRadix) {
      chirp_stage<Inverse>(stage, data, count);
    } else if (stage.radix != Radix) {
      run_stage<Inverse, Radix + 1>(stage, data, count);
    } else if (stage.stride == 1) {
      radix_stage<Inverse, Radix, false>(stage, data, count);
    } else {
      radix_stage<Inverse, Radix, true>(stage, data, count);
    }
  }

  template <bool Inverse, int Radix, bool Twiddled>
  [[gnu::noinline, gnu::flatten]] void radix_stage(const Stage& stage, Element* data, int count) const {
    const std::ptrdiff_t stride = Twiddled ? stage.stride : 1;
    Prefetch ahead = ahead_;
    for (Element* block = data; block < data + count; block += stride * Radix) {
      const Complex<Real>* twiddles = stage.twiddles;
      for (Element* first = block; first < block + stride; ++first, twiddles += Radix) {
        ahead.advance<(Radix * sizeof(Element) + 255) / 256>();
        Element v[Radix];
        unroll<Radix>([&](auto r) {
          v[r] = {first[r * stride].re, first[r * stride].im};
          if constexpr (Twiddled && Inverse && r > 0) v[r] = multiply<true>(v[r], twiddles[r]);
        });
        dft<Inverse>(v);
        unroll<Radix>([&](auto r) {
          if constexpr (Twiddled && !Inverse && r > 0) v[r] = multiply(v[r], twiddles[r]);
          first[r * stride].re = v[r].re;
          first[r * stride].im = v[r].im;
        });
      }
    }
    ahead_ = ahead;
  }

  /// The chirp is even, so the inverse only conjugates each table.
  template <bool Inverse>
  [[gnu::noinline]] void chirp_stage(const Stage& stage, Element* data, int count) const {
    const LineFft convolution(*stage.convolution, nullptr, ahead_);
    const int length = stage.convolution->length;
    const std::ptrdiff_t stride = stage.stride;
    for (Element* block = data; block < data + count; block += stride * stage.radix) {
      const Complex<Real>* twiddles = stage.twiddles;
      for (Element* first = block; first < block + stride; ++first, twiddles += stage.radix) {
        for (int r = 0; r < stage.radix; ++r) {
          const Element input = Inverse ? multiply<true>(first[r * stride], twiddles[r]) : first[r * stride];
          scratch_[r] = multiply<Inverse>(input, stage.chirp[r]);
        }
        for (int r = stage.radix; r < length; ++r) scratch_[r] = Element{};
        convolution.forward(scratch_);
        for (int k = 0; k < length; ++k)
          scratch_[k] = multiply<Inverse>(scratch_[k], stage.chirp_spectrum[k]);
        convolution.inverse(scratch_);
        for (int r = 0; r < stage.radix; ++r) {
          const Element output = multiply<Inverse>(scratch_[r], stage.chirp[r]);
          first[r * stride] = Inverse ? output : multiply(output, twiddles[r]);
        }
      }
    }
  }

  const Line<Real>& line_;
  Element* scratch_;
  Prefetch& ahead_;
};

}  // namespace wavefold::engine::cpu
