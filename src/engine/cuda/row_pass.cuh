#pragma once

// Inverse along x, a field's step, and forward along x, in one visit to a tile of rows. A real row of nx
// samples is transformed as nx / 2 complex ones, even samples real and odd samples imaginary.

#include "engine/cuda/site.cuh"
#include "engine/cuda/stored_bins.cuh"

namespace wavefold::engine::cuda {

/// This thread's row in shared memory.
template <class T>
struct SharedRow {
  // An odd multiple of 16 / lines keeps 16 neighbouring threads in different banks.
  static constexpr int kSkew = T::kLines < 8 ? 16 / T::kLines : 2;
  static constexpr int kPitch = (ceil_div(T::kLength, kSkew) | 1) * kSkew;
  static constexpr int kValues = kPitch * T::kLines;
  static constexpr int kAllBytes = kValues * sizeof(Value) + 32 * sizeof(ThreadSums);

  Value* line = row(line_of_thread<T>());

  __device__ static Value* row(int index) { return shared_tile() + index * kPitch; }
  template <class B>
  __device__ __forceinline__ void load(B butterfly, Value (&v)[B::kRadix]) const {
    if constexpr (B::kStride == 1) {
      load_run(line + butterfly.first, v);
    } else {
#pragma unroll
      for (int r = 0; r < B::kRadix; ++r) v[r] = line[butterfly.first + r * B::kStride];
    }
  }
  template <class B>
  __device__ __forceinline__ void store(B butterfly, const Value (&v)[B::kRadix]) const {
    if constexpr (B::kStride == 1) {
      store_run(v, line + butterfly.first);
    } else {
#pragma unroll
      for (int r = 0; r < B::kRadix; ++r) line[butterfly.first + r * B::kStride] = v[r];
    }
  }
};

/// Turns bins k and half - k of the half-length transform Z into twice those of the real row, or back:
/// with e = Z[k] + conj Z[half - k] and o = turn (Z[k] - conj Z[half - k]), they are e + o and conj(e - o).
template <bool Inverse>
__device__ __forceinline__ TwoBins<Value> untangled(Value first, Value second, Value turn, float gain) {
  const Value even = first + conj(second);
  const Value odd = multiply<Inverse>(first - conj(second), scaled(turn, gain));
  return {scaled(even, gain) + odd, {even.re * gain - odd.re, odd.im - even.im * gain}};
}

__device__ __forceinline__ BinPair pair_at(const BinPair* place) {
  const int4 words = __ldg(reinterpret_cast<const int4*>(place));
  return {{__int_as_float(words.x), __int_as_float(words.y)}, words.z, words.w};
}

/// This thread's bins in global memory: one pair of some rows, in every `kStep`-th strip.
template <class T>
struct StripBins {
  static constexpr int kRows = 2;
  static constexpr int kThreadsPerStrip = T::kLines / kRows * kStripPairs;
  static constexpr int kStep = T::kThreads / kThreadsPerStrip;

  int pair = static_cast<int>(threadIdx.x % kStripPairs);
  int first_row = static_cast<int>(threadIdx.x % kThreadsPerStrip / kStripPairs) * kRows;
  int strip = static_cast<int>(threadIdx.x / kThreadsPerStrip);

  [[nodiscard]] __device__ int pair_in(int round) const {
    return (round * kStep + strip) * kStripPairs + pair;
  }
  template <int Pairs>
  [[nodiscard]] __device__ bool has(int round) const {
    return (round + 1) * kStep * kStripPairs <= Pairs || pair_in(round) < Pairs;
  }
  /// `first` is the tile's first bin.
  template <class Bin>
  __device__ __forceinline__ Bin* in(Bin* first, int strip_stride, int round) const {
    return first + ((round * kStep + strip) * strip_stride + first_row * kStripColumns + 2 * pair);
  }
};

/// The rows of one block.
template <class T>
struct RowTile {
  /// Of a row, in whole cache lines.
  static constexpr unsigned kPacks = round_up(T::kLength / 2, 8);
  static constexpr int kStrips = strips_of(T::kLength);
  static constexpr int kRounds = ceil_div(kStrips, StripBins<T>::kStep);
  using Shared = SharedRow<T>;
  using Own = StripBins<T>;

  const RowPass& pass;
  int z = static_cast<int>(gridDim.y - 1 - blockIdx.y);
  int first_y = static_cast<int>(blockIdx.x) * T::kLines;
  int rows = min(T::kLines, pass.region.y - first_y);

  [[nodiscard]] __device__ std::int64_t first_bin(int plane) const {
    return std::int64_t{plane * kStrips} * pass.strip_stride + first_y * kStripColumns;
  }

  template <class Bin>
  __device__ __forceinline__ void prefetch_for_later_block(const Bin* bins) const {
    constexpr unsigned kCacheLine = 128 / sizeof(Bin);
    constexpr unsigned kPerStrip = T::kLines * kStripColumns / kCacheLine;
    if (z < pass.lead) return;
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < kStrips * kPerStrip; i += T::kThreads)
      prefetch(bins + first_bin(z - pass.lead) +
               (i / kPerStrip * pass.strip_stride + i % kPerStrip * kCacheLine));
  }

  /// Several rounds' loads are under way at once. Rows beyond the region hold anything, and are not used.
  template <class Bin>
  __device__ __forceinline__ void load_spectrum(const Bin* bins) const {
    constexpr int kPairs = T::kLength / 2 + 1;
    constexpr int kAtOnce = ceil_div(kRounds, ceil_div(kRounds * Own::kRows, 12));
    const Own own;
    const float unit = std::is_same_v<Bin, Value> ? 1 : pass.unit;
#pragma unroll
    for (int first = 0; first < kRounds; first += kAtOnce) {
      TwoBins<Bin> loaded[kAtOnce][Own::kRows];
#pragma unroll
      for (int i = 0; i < kAtOnce && own.template has<kPairs>(first + i); ++i) {
        const Bin* const from = own.in(bins + first_bin(z), pass.strip_stride, first + i);
        unroll<Own::kRows>([&](auto row) { loaded[i][row] = load_two(from + row * kStripColumns); });
      }
#pragma unroll
      for (int i = 0; i < kAtOnce && own.template has<kPairs>(first + i); ++i) {
        const BinPair pair = pair_at(pass.pairs + own.pair_in(first + i));
        const SharedRun line{Shared::row(own.first_row), 1};
        unroll<Own::kRows>([&](auto row) {
          const auto [a, b] = untangled<true>(value_of(loaded[i][row].first), value_of(loaded[i][row].second),
                                              pair.turn, unit);
          (&line[pair.second])[row * Shared::kPitch] = b;
          (&line[pair.first])[row * Shared::kPitch] = a;
        });
      }
    }
  }

  template <class Bin>
  __device__ __forceinline__ void store_spectrum(Bin* bins) const {
    const Own own;
    const float gain = std::is_same_v<Bin, Value> ? 1 : pass.spectrum.gain;
#pragma unroll
    for (int round = 0; round < kRounds && own.template has<kStrips * kStripPairs>(round); ++round) {
      const BinPair pair = pair_at(pass.pairs + own.pair_in(round));
      const SharedRun line{Shared::row(own.first_row), 1};
      Bin* const to = own.in(bins + first_bin(z), pass.strip_stride, round);
      unroll<Own::kRows>([&](auto row) {
        const auto [a, b] = untangled<false>((&line[pair.first])[row * Shared::kPitch],
                                             (&line[pair.second])[row * Shared::kPitch], pair.turn, gain);
        if (own.first_row + row < rows)
          store_two(stored_as<Bin>(a), stored_as<Bin>(b), to + row * kStripColumns);
      });
    }
  }

  __device__ __forceinline__ void clear() const {
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < Shared::kValues; i += T::kThreads) shared_tile()[i] = {};
  }

  /// A thread takes the same four columns of several rows, and has all their loads under way at once.
  template <class Step>
  __device__ __forceinline__ void apply(const Step& step, ThreadSums& sums) const {
    using Inputs = decltype(fetch_inputs(step, Site{0, 0, 0, 0, sums}));
    constexpr bool kRoomy =
        sizeof(Inputs) <= (T::kRegisters >= 96 ? 3 : (T::kRegisters >= 72 ? 2 : 1)) * sizeof(Pack);
    constexpr int kBatch = FetchingStep<Step, Site> ? (kRoomy ? 4 : 2) : 1;
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < T::kLines / kBatch * kPacks; i += T::kThreads) {
      const int first_row = static_cast<int>(i / kPacks) * kBatch;
      const int x = static_cast<int>(i % kPacks) * Pack::kWidth;
      if (x >= 2 * T::kLength) continue;
      const auto samples = [&](int row) -> float4& {
        return *reinterpret_cast<float4*>(Shared::row(row) + x / 2);
      };
      const auto site = [&](int row) { return Site{z, first_y + row, x, pass.region.x, sums}; };
      const auto run = [&](int row, const Inputs& inputs) {
        const Pack result = run_step(step, site(row), Pack(samples(row)), inputs);
        if (pass.forward) samples(row) = result.four();
      };
      if (kBatch > 1 && x < pass.region.x && first_row + kBatch <= rows) {
        Inputs inputs[kBatch];
        unroll<kBatch>([&](auto b) { inputs[b] = fetch_inputs(step, site(first_row + b)); });
        unroll<kBatch>([&](auto b) { run(first_row + b, inputs[b]); });
      } else if (x < pass.region.x) {
#pragma unroll 1
        for (int row = first_row; row < min(first_row + kBatch, rows); ++row)
          run(row, fetch_inputs(step, site(row)));
      }
      if (pass.forward && x + Pack::kWidth > pass.region.x) {
#pragma unroll
        for (int row = first_row; row < first_row + kBatch; ++row)
          samples(row) = site(row).inside(Pack(samples(row))).four();
      }
    }
  }

  /// Every stage, each followed by a barrier.
  template <bool Inverse>
  __device__ __forceinline__ void transform() const {
    const Shared shared;
    unroll<T::kLast + 1>([&](auto i) {
      constexpr int kStage = Inverse ? T::kLast - decltype(i)::value : decltype(i)::value;
      run_stage<T, kStage, Inverse>(pass.twiddles, shared, shared);
      __syncthreads();
    });
  }
};

template <class T, class Steps>
__global__ __maxnreg__(T::kRegisters) void row_pass(const RowPass pass, const Steps steps) {
  const RowTile<T> tile{pass};
  follow_last_kernel();
  if (pass.inverse) {
    with_bins(pass.spectrum, [&](const auto* bins) {
      tile.prefetch_for_later_block(bins);
      tile.load_spectrum(bins);
    });
    __syncthreads();
    tile.template transform<true>();
  } else {
    tile.clear();
    __syncthreads();
  }
  ThreadSums sums = {};
  visit_step<StepUse::fused>(steps, [&](const auto& step) { tile.apply(step, sums); });
  if (pass.block_sums != nullptr && __syncthreads_or(sums[0] != 0 || sums[1] != 0) != 0)
    add_block_sums(sums, pass.block_sums[blockIdx.y * gridDim.x + blockIdx.x]);
  if (pass.forward) {
    __syncthreads();
    tile.template transform<false>();
    with_bins(pass.spectrum, [&](auto* bins) { tile.store_spectrum(bins); });
  }
}

}  // namespace wavefold::engine::cuda
