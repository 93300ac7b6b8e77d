#pragma once

// Transforms along y or z. The first stage reads global memory and the last writes it straight from
// registers; a filter multiplies in the last stage's registers and turns round there.

#include "engine/cuda/stored_bins.cuh"
#include "engine/cuda/tile.cuh"

namespace wavefold::engine::cuda {

/// This thread's column in shared memory, where the tile's lines are interleaved.
template <class T>
struct SharedColumn {
  static constexpr int kRun = T::template kRadix<T::kLast>;
  // With under 16 lines, threads whose runs are an even distance apart would meet in a bank.
  static constexpr bool kPadded = T::kLines < 16 && kRun % 2 == 0;
  static constexpr int kValues =
      T::kLast == 0 ? 0 : (T::kLength + (kPadded ? T::kLength / kRun : 0)) * T::kLines;
  static constexpr int kAllBytes = kValues * sizeof(Value);

  Value* line = shared_tile() + line_of_thread<T>();

  __device__ static constexpr int offset(unsigned element) {
    return static_cast<int>(element + (kPadded ? element / kRun : 0)) * T::kLines;
  }
  template <class B>
  __device__ __forceinline__ void load(B butterfly, Value (&v)[B::kRadix]) const {
    const Value* first = line + offset(butterfly.first);
#pragma unroll
    for (int r = 0; r < B::kRadix; ++r) v[r] = first[offset(r * B::kStride)];
  }
  template <class B>
  __device__ __forceinline__ void store(B butterfly, const Value (&v)[B::kRadix]) const {
    Value* first = line + offset(butterfly.first);
#pragma unroll
    for (int r = 0; r < B::kRadix; ++r) first[offset(r * B::kStride)] = v[r];
  }
};

/// This thread's column in global memory. Elements from `count` on read as zero and are not written.
struct GlobalColumn {
  const ColumnPass& pass;
  std::int64_t line;
  int count;

  template <class B>
  __device__ __forceinline__ void load(B butterfly, Value (&v)[B::kRadix]) const {
    with_bins(pass.spectrum, [&]<class Bin>(const Bin* bins) {
      const Bin* element = bins + line + butterfly.first * pass.stride;
      Bin own[B::kRadix];
#pragma unroll
      for (int r = 0; r < B::kRadix; ++r, element += B::kStride * pass.stride) {
        own[r] = r * B::kStride < count - butterfly.first ? *element : Bin{};
      }
#pragma unroll
      for (int r = 0; r < B::kRadix; ++r) v[r] = value_of(own[r]);
    });
  }
  template <class B>
  __device__ __forceinline__ void store(B butterfly, const Value (&v)[B::kRadix]) const {
    with_bins(pass.spectrum, [&]<class Bin>(Bin* bins) {
      Bin* element = bins + line + butterfly.first * pass.stride;
#pragma unroll
      for (int r = 0; r < B::kRadix; ++r, element += B::kStride * pass.stride) {
        if (r * B::kStride < count - butterfly.first) *element = stored_as<Bin>(v[r], pass.spectrum.gain);
      }
    });
  }
};

/// The blocks of a batch share the cache lines of a later one's input.
template <class Bin>
__device__ __forceinline__ void prefetch_later_batch(const ColumnPass& pass, const Bin* bins, unsigned rows) {
  constexpr unsigned kCacheLine = 128 / sizeof(Bin);
  const auto per_row = ceil_div<unsigned>(pass.columns, kCacheLine);
  bins += (blockIdx.y + pass.batch_lead) * pass.batch_stride;
#pragma unroll 1
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < rows * per_row; i += gridDim.x * blockDim.x)
    prefetch(bins + i / per_row * pass.stride + i % per_row * kCacheLine);
}

template <class T>
__global__ __maxnreg__(T::kRegisters) void column_pass(const ColumnPass pass) {
  using Mode = ColumnPass::Mode;
  constexpr int kTileValues = T::kLength * T::kLines;
  const Mode mode = pass.mode;
  const int column = static_cast<int>(blockIdx.x) * T::kLines + line_of_thread<T>();
  const bool live = column < pass.columns;
  const std::int64_t line = blockIdx.y * pass.batch_stride + column;
  const GlobalColumn input{pass, line, live ? pass.inputs : 0};
  const GlobalColumn output{pass, line, live ? pass.outputs : 0};
  const GlobalColumn spectrum{pass, line, live ? T::kLength : 0};
  const SharedColumn<T> shared;
  const unsigned block = blockIdx.y * gridDim.x + blockIdx.x;
  const std::int64_t first_factor = std::int64_t{block} * kTileValues;
  if (pass.lead > 0 && block + pass.lead < gridDim.x * gridDim.y) {
    with_bins(pass.transfer, [&](const auto* bins) {
      prefetch<T>(bins + first_factor + std::int64_t{pass.lead} * kTileValues, kTileValues);
    });
  }

  if (blockIdx.y + pass.batch_lead < gridDim.y) {
    with_bins(pass.spectrum, [&](const auto* bins) {
      prefetch_later_batch(pass, bins, mode == Mode::inverse ? T::kLength : pass.inputs);
    });
  }

  if (T::kLast > 0 && mode != Mode::inverse) {
    run_stage<T, 0, false>(pass.twiddles, input, shared);
    __syncthreads();
    if constexpr (T::kLast == 2) {
      run_stage<T, 1, false>(pass.twiddles, shared, shared);
      __syncthreads();
    }
  }

  for_butterflies<T, T::kLast>(pass.twiddles, [&]<class B>(B butterfly, Value(&v)[B::kRadix]) {
    if (mode == Mode::inverse) {
      spectrum.load(butterfly, v);
    } else {
      T::kLast > 0 ? shared.load(butterfly, v) : input.load(butterfly, v);
      dft<false>(v);
    }
    if (mode == Mode::forward) return spectrum.store(butterfly, v);
    const std::int64_t own = first_factor + butterfly.first * T::kLines + line_of_thread<T>();
    if (mode == Mode::capture) {
      Value* const factors = static_cast<Value*>(pass.transfer.data) + own;
#pragma unroll
      for (int r = 0; r < B::kRadix; ++r) factors[r * T::kLines] = scaled(v[r], pass.factor);
      return;
    }
    if (mode == Mode::filter) {
      with_bins(pass.transfer, [&](const auto* bins) {
#pragma unroll
        for (int r = 0; r < B::kRadix; ++r) {
          const Value factor = value_of((bins + own)[r * T::kLines]);
          v[r] = multiply(v[r], Value{factor.re, factor.im * pass.factor});
        }
      });
    }
    dft<true>(v);
    T::kLast > 0 ? shared.store(butterfly, v) : output.store(butterfly, v);
  });

  if (T::kLast > 0 && (mode == Mode::inverse || mode == Mode::filter)) {
    __syncthreads();
    if constexpr (T::kLast == 2) {
      run_stage<T, 1, true>(pass.twiddles, shared, shared);
      __syncthreads();
    }
    run_stage<T, 0, true>(pass.twiddles, shared, output);
  }
}

}  // namespace wavefold::engine::cuda
