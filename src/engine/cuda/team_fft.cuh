#pragma once

// Transforms of any length by a whole thread block, in shared or global memory. Neighbouring threads take
// the same butterfly of neighbouring lines, so they share its twiddles and use different banks.

#include "engine/cuda/runs.cuh"
#include "engine/cuda/team_memory.hpp"
#include "engine/cuda/team_share.cuh"

namespace wavefold::engine::cuda {

/// A `ComplexPlane` in few registers, with its strides in bytes.
template <bool Shared>
struct Lines {
  using Address = std::conditional_t<Shared, unsigned, char*>;
  Address first;
  int pitch;
  int step;

  __device__ explicit Lines(ComplexPlane plane) : pitch(4 * plane.re.pitch), step(4 * plane.re.step) {
    if constexpr (Shared) {
      first = static_cast<unsigned>(__cvta_generic_to_shared(plane.re.data));
    } else {
      first = reinterpret_cast<char*>(plane.re.data);
    }
  }

  __device__ __forceinline__ Address address(int element, int line) const {
    using Distance = std::conditional_t<Shared, int, std::int64_t>;
    return first + (Distance{element} * pitch + Distance{line} * step);
  }
  __device__ __forceinline__ static Complex<float>& at(Address address) {
    if constexpr (Shared) {
      return *static_cast<Complex<float>*>(__cvta_shared_to_generic(address));
    } else {
      return *reinterpret_cast<Complex<float>*>(address);
    }
  }
  __device__ __forceinline__ Complex<float>& operator()(int element, int line) const {
    return at(address(element, line));
  }
};

/// A stage before the last, in place.
template <bool Inverse, int Radix, bool Shared>
__device__ __forceinline__ void outer_stage(const TeamLine::Stage& stage, const Complex<float>* table,
                                            Pair size, Lines<Shared> lines) {
  const int leap = stage.stride * lines.pitch;
  share_out({static_cast<int>(static_cast<unsigned>(size.row) / Radix), size.col},
            [&](int butterfly, int line) {
              const int block = static_cast<int>(__umulhi(butterfly, stage.reciprocal));
              const int within = butterfly - block * stage.stride;
              const auto first = lines.address(block * stage.stride * Radix + within, line);
              Complex<float> v[Radix];
              Complex<float> twiddles[Radix];
              unroll<Radix>([&](auto r) { v[r] = lines.at(first + r * leap); });
              if constexpr (!Inverse) dft<false>(v);
              load_run(table + within * Radix, twiddles);
              unroll<Radix - 1>([&](auto r) { v[r + 1] = multiply<Inverse>(v[r + 1], twiddles[r + 1]); });
              if constexpr (Inverse) dft<true>(v);
              unroll<Radix>([&](auto r) { lines.at(first + r * leap) = v[r]; });
            });
}

/// The same for a large prime, by direct sums that pass through `scratch`.
template <bool Inverse, bool Shared>
__device__ __forceinline__ void prime_stage(const TeamLine::Stage& stage, const Complex<float>* table,
                                            Pair size, Lines<Shared> lines, Complex<float>* scratch) {
  const Complex<float>* roots = table + stage.stride * stage.radix;
  share_out(size, [&](int element, int line) {
    const int within = element % stage.stride;
    const int bin = element / stage.stride % stage.radix;
    const Complex<float>* twiddles = table + within * stage.radix;
    Complex<float> total{};
#pragma unroll 2
    for (int r = 0, turn = 0; r < stage.radix; ++r) {
      Complex<float> value = lines(element + (r - bin) * stage.stride, line);
      if constexpr (Inverse) value = multiply<true>(value, twiddles[r]);
      total = total + multiply<Inverse>(value, roots[turn]);
      turn += turn + bin < stage.radix ? bin : bin - stage.radix;
    }
    scratch[element * size.col + line] = Inverse ? total : multiply(total, twiddles[bin]);
  });
  __syncthreads();
  share_out(size, [&](int element, int line) { lines(element, line) = scratch[element * size.col + line]; });
}

template <bool Inverse, bool Shared>
__device__ __noinline__ void run_outer_stage(const TeamLine& line, int index, Pair size, Lines<Shared> lines,
                                             Complex<float>* scratch) {
  const TeamLine::Stage stage = line.stages[index];
  const auto* table = line.table<Complex<float>>(stage.twiddles);
  if (stage.radix > kLargestTeamRadix) {
    prime_stage<Inverse>(stage, table, size, lines, scratch);
  } else {
    with_radix<2, kLargestTeamRadix>(
        stage.radix, [&](auto radix) { outer_stage<Inverse, radix>(stage, table, size, lines); });
  }
  __syncthreads();
}

struct InnerWork {
  bool forward : 1;
  bool square : 1;
  bool multiplies : 1;
  bool inverse : 1;
};

/// The last forward stage, the pointwise work and the first inverse stage, in one visit.
template <int Radix, bool FromShared, bool Shared>
__device__ __forceinline__ void inner_stage(InnerWork work, Pair size, Lines<FromShared> from,
                                            Lines<Shared> to, typename Lines<Shared>::Address factors) {
  share_out({static_cast<int>(static_cast<unsigned>(size.row) / Radix), size.col},
            [&](int butterfly, int line) {
              const auto source = from.address(butterfly * Radix, line);
              const auto target = to.address(butterfly * Radix, line);
              const Complex<float>* own_factors = &to.at(factors) + butterfly * Radix;
              Complex<float> v[Radix];
              unroll<Radix>([&](auto r) { v[r] = from.at(source + r * from.pitch); });
              if (work.forward) dft<false>(v);
              if (work.square) unroll<Radix>([&](auto r) { v[r] = multiply(v[r], v[r]); });
              if (work.multiplies) unroll<Radix>([&](auto r) { v[r] = multiply(v[r], own_factors[r]); });
              if (work.inverse) dft<true>(v);
              unroll<Radix>([&](auto r) { to.at(target + r * to.pitch) = v[r]; });
            });
}

template <bool FromShared, bool Shared>
__device__ __noinline__ void run_inner_stage(int radix, InnerWork work, Pair size, Lines<FromShared> from,
                                             Lines<Shared> to, typename Lines<Shared>::Address factors) {
  with_radix<1, kLargestTeamRadix>(
      radix, [&](auto constant) { inner_stage<constant>(work, size, from, to, factors); });
  __syncthreads();
}

template <bool Shared, bool FromShared = Shared>
__device__ __forceinline__ void run_transform(const Transform& pass, const TeamLine& line,
                                              Complex<float>* scratch) {
  const Pair size{line.length, pass.count};
  const int last = line.stage_count - 1;
  const Lines<FromShared> from(pass.from);
  const Lines<Shared> to(pass.to);
#pragma unroll 1
  for (int i = 0; pass.forward && i < last; ++i) run_outer_stage<false>(line, i, size, from, scratch);
  const bool multiplies = pass.factors.re.data != nullptr;
  run_inner_stage(line.stages[last].radix, {pass.forward, pass.square, multiplies, pass.inverse}, size, from,
                  to, multiplies ? Lines<Shared>(pass.factors).first : to.first);
#pragma unroll 1
  for (int i = last - 1; pass.inverse && i >= 0; --i) run_outer_stage<true>(line, i, size, to, scratch);
}

}  // namespace wavefold::engine::cuda
