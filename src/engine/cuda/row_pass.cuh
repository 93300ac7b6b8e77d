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
__device__ __forceinline__ void untangle(Value (&bins)[2], Value turn) {
  const Value even = bins[0] + conj(bins[1]);
  const Value odd = multiply<Inverse>(bins[0] - conj(bins[1]), turn);
  bins[0] = even + odd;
  bins[1] = conj(even - odd);
}

/// The rows of one block. In the phases that touch global memory a thread takes two bins of every row.
template <class T>
struct RowTile {
  static constexpr unsigned kPairs = T::kLength / 2;
  using Shared = SharedRow<T>;

  const RowPass& pass;
  int z = static_cast<int>(gridDim.y - 1 - blockIdx.y);
  int first_y = static_cast<int>(blockIdx.x) * T::kLines;
  int rows = min(T::kLines, pass.region.y - first_y);

  [[nodiscard]] __device__ std::int64_t first_bin() const {
    return z * pass.plane_stride + first_y * pass.pitch;
  }

  template <class Bin>
  __device__ __forceinline__ void prefetch_for_later_block(const Bin* bins) const {
    const unsigned later = blockIdx.x + pass.lead;
    const int later_z = z - static_cast<int>(later / gridDim.x);
    const int later_y = static_cast<int>(later % gridDim.x) * T::kLines;
    if (later_z < 0) return;
    prefetch<T>(bins + later_z * pass.plane_stride + later_y * pass.pitch,
                min(T::kLines, pass.region.y - later_y) * static_cast<int>(pass.pitch));
  }

  template <class Bin>
  __device__ __forceinline__ void load_spectrum(const Bin* first) const {
    const auto restored = [&](Bin bin) {
      return std::is_same_v<Bin, Value> ? value_of(bin) : scaled(value_of(bin), pass.unit);
    };
    const int own_row = static_cast<int>(threadIdx.x);
    const Bin middle = own_row < rows ? first[own_row * pass.pitch + T::kLength] : Bin{};
#pragma unroll 1
    for (unsigned j = threadIdx.x; j < kPairs; j += T::kThreads) {
      TwoBins<Bin> own[T::kLines];
#pragma unroll
      for (int row = 0; row < T::kLines; ++row)
        own[row] = load_two(first + min(row, rows - 1) * pass.pitch + 2 * j);
      const BinPair pair = pass.pairs[j];
#pragma unroll
      for (int row = 0; row < T::kLines; ++row) {
        Value bins[2] = {restored(own[row].first), restored(own[row].second)};
        untangle<true>(bins, pair.turn);
        Shared::row(row)[pair.second] = bins[1];
        Shared::row(row)[pair.first] = bins[0];
      }
    }
    if (own_row < T::kLines) Shared::row(own_row)[pass.middle] = scaled(conj(restored(middle)), 2.0F);
  }

  template <class Bin>
  __device__ __forceinline__ void store_spectrum(Bin* first) const {
    const auto store = [&](const Value(&bins)[2], Bin* to) {
      store_two(stored_as<Bin>(bins[0], pass.spectrum.gain), stored_as<Bin>(bins[1], pass.spectrum.gain), to);
    };
#pragma unroll 1
    for (unsigned j = threadIdx.x; j < kPairs; j += T::kThreads) {
      const BinPair pair = pass.pairs[j];
#pragma unroll
      for (int row = 0; row < T::kLines; ++row) {
        Value bins[2] = {Shared::row(row)[pair.first], Shared::row(row)[pair.second]};
        untangle<false>(bins, pair.turn);
        if (row < rows) store(bins, first + row * pass.pitch + 2 * j);
      }
    }
    if (const int row = static_cast<int>(threadIdx.x); row < rows)
      store({scaled(conj(Shared::row(row)[pass.middle]), 2.0F), {}}, first + row * pass.pitch + T::kLength);
  }

  /// A thread takes the same four columns of several rows, and has all their loads under way at once.
  template <class Step>
  __device__ __forceinline__ void apply(const Step& step, ThreadSums& sums) const {
    using Inputs = decltype(fetch_inputs(step, Site{0, 0, 0, 0, sums}));
    constexpr bool kRoomy = sizeof(Inputs) <= (T::kRegisters >= 72 ? 3 : 1) * sizeof(Pack);
    constexpr int kBatch = FetchingStep<Step, Site> ? (kRoomy ? 4 : 2) : 1;
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < T::kLines / kBatch * kPairs; i += T::kThreads) {
      const int first_row = static_cast<int>(i / kPairs) * kBatch;
      const int x = static_cast<int>(i % kPairs) * Pack::kWidth;
      const auto samples = [&](int row) -> float4& {
        return *reinterpret_cast<float4*>(Shared::row(row) + x / 2);
      };
      const auto site = [&](int row) { return Site{z, first_y + row, x, pass.region.x, sums}; };
      if (x >= pass.region.x) {
#pragma unroll
        for (int b = 0; b < kBatch; ++b) samples(first_row + b) = float4{};
        continue;
      }
      Inputs inputs[kBatch];
#pragma unroll
      for (int b = 0; b < kBatch; ++b) inputs[b] = fetch_inputs(step, site(min(first_row + b, rows - 1)));
#pragma unroll
      for (int b = 0; b < kBatch; ++b) {
        const int row = first_row + b;
        if (row >= rows) break;
        const Pack value = pass.inverse ? Pack(samples(row)) : Pack(0.0F);
        samples(row) = site(row).inside(run_step(step, site(row), value, inputs[b])).four();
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
  if (pass.inverse) {
    with_bins(pass.spectrum, [&](const auto* bins) {
      tile.prefetch_for_later_block(bins);
      tile.load_spectrum(bins + tile.first_bin());
    });
    __syncthreads();
    tile.template transform<true>();
  }
  ThreadSums sums = {};
  visit_step<StepUse::fused>(steps, [&](const auto& step) { tile.apply(step, sums); });
  if (pass.block_sums != nullptr) add_block_sums(sums, pass.block_sums[blockIdx.y * gridDim.x + blockIdx.x]);
  if (pass.forward) {
    __syncthreads();
    tile.template transform<false>();
    with_bins(pass.spectrum, [&](auto* bins) { tile.store_spectrum(bins + tile.first_bin()); });
  }
}

}  // namespace wavefold::engine::cuda
