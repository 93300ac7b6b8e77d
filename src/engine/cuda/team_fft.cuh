#pragma once

// Transforms of any length by a whole thread block, in shared or global memory. Neighbouring threads take
// the same butterfly of neighbouring lines, so they share its twiddles and use different banks.

#include "engine/cuda/team_memory.hpp"

namespace wavefold::engine::cuda {

/// a / b for small numbers, without the cost of an integer division.
__device__ __forceinline__ int small_quotient(int a, int b) {
  return static_cast<int>(__fdividef(static_cast<float>(a) + 0.5F, static_cast<float>(b)));
}

/// Shares the calls `visit(y, x)` for a rectangle among the block.
template <class Visit>
__device__ __forceinline__ void share_out(Pair size, const Visit& visit) {
  const int threads = static_cast<int>(blockDim.x);
  const int rows = small_quotient(threads, size.col);
  const int columns = threads - rows * size.col;
  int y = small_quotient(static_cast<int>(threadIdx.x), size.col);
  int x = static_cast<int>(threadIdx.x) - y * size.col;
  while (y < size.row) {
    visit(y, x);
    x += columns;
    y += rows + (x >= size.col ? 1 : 0);
    x -= x >= size.col ? size.col : 0;
  }
}

/// A `ComplexPlane` in few registers.
template <bool Shared>
struct Lines {
  float* re;
  int to_im;
  int pitch;
  int step;

  __device__ explicit Lines(ComplexPlane plane)
      : re(plane.re.data),
        to_im(static_cast<int>(plane.im.data - plane.re.data)),
        pitch(plane.re.pitch),
        step(plane.re.step) {}

  __device__ __forceinline__ float* at(int element, int line) const {
    if constexpr (Shared) __builtin_assume(__isShared(re));
    return re + (element * pitch + line * step);
  }
  __device__ __forceinline__ Complex<float> load(int element, int line) const {
    return {*at(element, line), at(element, line)[to_im]};
  }
  __device__ __forceinline__ void store(int element, int line, Complex<float> value) const {
    *at(element, line) = value.re;
    at(element, line)[to_im] = value.im;
  }
};

__device__ __forceinline__ Complex<float> load_constant(const Complex<float>* at) {
  const float2 value = __ldg(reinterpret_cast<const float2*>(at));
  return {value.x, value.y};
}

/// Calls `action(std::integral_constant<int, radix>)`.
template <int Radix, class Action>
__device__ __forceinline__ void with_radix(int radix, const Action& action) {
  if (radix == Radix) {
    action(std::integral_constant<int, Radix>{});
  } else if constexpr (Radix > 1) {
    with_radix<Radix - 1>(radix, action);
  }
}

/// A stage before the last.
template <bool Inverse, int Radix, bool Shared>
__device__ __forceinline__ void outer_stage(const TeamLine::Stage& stage, Pair size, Lines<Shared> from,
                                            Lines<Shared> to) {
  share_out({size.row / Radix, size.col}, [&](int butterfly, int line) {
    const int block = small_quotient(butterfly, stage.stride);
    const int within = butterfly - block * stage.stride;
    const int first = block * stage.stride * Radix + within;
    const Complex<float>* twiddles = stage.twiddles + within * Radix;
    Complex<float> v[Radix];
    unroll<Radix>([&](auto r) {
      v[r] = from.load(first + r * stage.stride, line);
      if constexpr (Inverse && r > 0) v[r] = multiply<true>(v[r], load_constant(twiddles + r));
    });
    dft<Inverse>(v);
    unroll<Radix>([&](auto r) {
      if constexpr (!Inverse && r > 0) v[r] = multiply(v[r], load_constant(twiddles + r));
      to.store(first + r * stage.stride, line, v[r]);
    });
  });
}

/// The same for a large prime, by direct sums that pass through `scratch`.
template <bool Inverse, bool Shared>
__device__ __forceinline__ void prime_stage(const TeamLine::Stage& stage, Pair size, Lines<Shared> from,
                                            Lines<Shared> to, Complex<float>* scratch) {
  share_out(size, [&](int element, int line) {
    const int within = element % stage.stride;
    const int bin = element / stage.stride % stage.radix;
    const Complex<float>* twiddles = stage.twiddles + within * stage.radix;
    Complex<float> total{};
    for (int r = 0, turn = 0; r < stage.radix; ++r) {
      Complex<float> value = from.load(element + (r - bin) * stage.stride, line);
      if constexpr (Inverse) value = multiply<true>(value, load_constant(twiddles + r));
      total = total + multiply<Inverse>(value, load_constant(stage.roots + turn));
      turn += turn + bin < stage.radix ? bin : bin - stage.radix;
    }
    scratch[element * size.col + line] = Inverse ? total : multiply(total, load_constant(twiddles + bin));
  });
  __syncthreads();
  share_out(size,
            [&](int element, int line) { to.store(element, line, scratch[element * size.col + line]); });
}

template <bool Inverse, bool Shared>
__device__ __noinline__ void run_outer_stage(const TeamLine::Stage* table, Pair size, Lines<Shared> from,
                                             Lines<Shared> to, Complex<float>* scratch) {
  const TeamLine::Stage stage = *table;
  if (stage.radix > kLargestTeamRadix) prime_stage<Inverse>(stage, size, from, to, scratch);
  with_radix<kLargestTeamRadix>(stage.radix, [&](auto radix) {
    if constexpr (radix > 1) outer_stage<Inverse, radix>(stage, size, from, to);
  });
  __syncthreads();
}

struct InnerWork {
  bool forward;
  bool square;
  bool multiplies;
  bool inverse;
};

/// The last forward stage, the pointwise work and the first inverse stage, in one visit.
template <bool Shared>
__device__ __noinline__ void run_inner_stage(int radix, InnerWork work, Pair size, Lines<Shared> from,
                                             Lines<Shared> to, Lines<Shared> factors) {
  with_radix<kLargestTeamRadix>(radix, [&](auto constant) {
    constexpr int kRadix = decltype(constant)::value;
    share_out({size.row / kRadix, size.col}, [&](int butterfly, int line) {
      const int first = butterfly * kRadix;
      Complex<float> v[kRadix];
      unroll<kRadix>([&](auto r) { v[r] = from.load(first + r, line); });
      if (work.forward) dft<false>(v);
      if (work.square) unroll<kRadix>([&](auto r) { v[r] = multiply(v[r], v[r]); });
      if (work.multiplies) unroll<kRadix>([&](auto r) { v[r] = multiply(v[r], factors.load(0, first + r)); });
      if (work.inverse) dft<true>(v);
      unroll<kRadix>([&](auto r) { to.store(first + r, line, v[r]); });
    });
  });
  __syncthreads();
}

template <bool Shared>
__device__ __forceinline__ void run_transform(const Transform& pass, const TeamLine& line,
                                              Complex<float>* scratch) {
  const Pair size{line.length, pass.count};
  const int last = line.stage_count - 1;
  const Lines<Shared> to(pass.to);
  Lines<Shared> from(pass.from);
  for (int i = 0; pass.forward && i < last; ++i, from = to) {
    run_outer_stage<false>(line.stages + i, size, from, to, scratch);
  }
  const bool multiplies = pass.factors.re.data != nullptr;
  run_inner_stage(line.stages[last].radix, {pass.forward, pass.square, multiplies, pass.inverse}, size, from,
                  to, multiplies ? Lines<Shared>(pass.factors) : to);
  for (int i = last - 1; pass.inverse && i >= 0; --i) {
    run_outer_stage<true>(line.stages + i, size, to, to, scratch);
  }
}

}  // namespace wavefold::engine::cuda
