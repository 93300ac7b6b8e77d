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

/// This thread's column in global memory, in natural order. Elements from `count` on read as zero and are not
/// written.
struct GlobalColumn {
  const ColumnPass& pass;
  std::int64_t line;
  int count;

  template <class Bin>
  __device__ __forceinline__ GlobalRun<Bin> from(Bin* bins, int first) const {
    const int leap = pass.stride * int{sizeof(Bin)};
    return {&GlobalRun<Bin>{bins + line, leap}[first], leap};
  }
  /// Only the first `Some` of a butterfly's elements can be there.
  template <int Some, class B>
  __device__ __forceinline__ void load_some(B butterfly, Value (&v)[B::kRadix]) const {
    with_bins(pass.spectrum, [&]<class Bin>(const Bin* bins) {
      const auto run = from(bins, butterfly.first);
      Bin own[Some];
#pragma unroll
      for (int r = 0; r < Some; ++r) {
        const Bin& place = run[r * B::kStride];
        own[r] = r * B::kStride < count - butterfly.first ? place : Bin{};
      }
#pragma unroll
      for (int r = 0; r < B::kRadix; ++r) v[r] = r < Some ? value_of(own[r]) : Value{};
    });
  }
  /// Loads a butterfly and takes its DFT. That of a short input, such as a template, takes less.
  template <class B>
  __device__ __forceinline__ void load_transformed(B butterfly, Value (&v)[B::kRadix]) const {
    constexpr int kFew = ceil_div(B::kRadix, 4);
    if (pass.inputs <= kFew * B::kStride) {
      load_some<kFew>(butterfly, v);
      padded_dft<kFew>(v);
    } else {
      load_some<B::kRadix>(butterfly, v);
      dft<false>(v);
    }
  }
  template <class B>
  __device__ __forceinline__ void store(B butterfly, const Value (&v)[B::kRadix]) const {
    with_bins(pass.spectrum, [&]<class Bin>(Bin* bins) {
      const auto run = from(bins, butterfly.first);
#pragma unroll
      for (int r = 0; r < B::kRadix; ++r) {
        Bin& place = run[r * B::kStride];
        const Bin value = stored_as<Bin>(v[r]);
        if (r * B::kStride < count - butterfly.first) place = value;
      }
    });
  }
};

/// Where a transformed column keeps element r of a butterfly of the last stage, with neighbouring butterflies
/// side by side. `Width` columns are interleaved.
template <class T, int Width, class Bin, class B>
__device__ __forceinline__ Bin& transformed(Bin* column, B butterfly, int r) {
  return (column + butterfly.index * Width)[r * (T::kLength / B::kRadix) * Width];
}

template <class T>
__device__ __forceinline__ void prefetch_for_later_blocks(const ColumnPass& pass) {
  constexpr int kTileValues = T::kLength * T::kLines;
  if (const unsigned later = blockIdx.x + pass.transfer_lead; pass.transfer_lead > 0 && later < gridDim.x) {
    with_bins(pass.transfer,
              [&](const auto* bins) { prefetch<T>(bins + std::int64_t{later} * kTileValues, kTileValues); });
  }
  const unsigned later = blockIdx.x + pass.lead;
  if (pass.lead == 0 || later + 1 >= gridDim.x) return;
  with_bins(pass.spectrum, [&]<class Bin>(const Bin* bins) {
    if (pass.stride == kStripColumns)
      return prefetch<T>(bins + std::int64_t{later} * kTileValues, kTileValues);
    // Along z, neighbouring blocks share cache lines and take turns.
    constexpr int kSharers = std::max<int>(1, 128 / (T::kLines * sizeof(Bin)));
#pragma unroll 1
    for (int z = threadIdx.x * kSharers + later % kSharers; z < pass.inputs; z += T::kThreads * kSharers)
      prefetch(bins + later * T::kLines + std::int64_t{z} * pass.stride);
  });
}

template <class T>
__global__ __maxnreg__(T::kRegisters) void column_pass(const ColumnPass pass) {
  using Mode = ColumnPass::Mode;
  const Mode mode = pass.mode;
  const unsigned column = blockIdx.x * T::kLines + line_of_thread<T>();
  const bool live = column < pass.columns;  // NOLINT(modernize-use-integer-sign-comparison)
  const std::int64_t line = std::int64_t{column / kStripColumns} * pass.strip_stride + column % kStripColumns;
  const std::int64_t first_factor = std::int64_t{blockIdx.x} * (T::kLength * T::kLines) + line_of_thread<T>();
  const GlobalColumn input{pass, line, live ? pass.inputs : 0};
  const GlobalColumn output{pass, line, live ? pass.outputs : 0};
  const SharedColumn<T> shared;
  follow_last_kernel();
  prefetch_for_later_blocks<T>(pass);

  if (T::kLast > 0 && mode != Mode::inverse) {
    for_butterflies<T, 0>(pass.twiddles, [&](auto butterfly, auto& v) {
      input.load_transformed(butterfly, v);
      butterfly.template turn<false>(v);
      shared.store(butterfly, v);
    });
    __syncthreads();
    if constexpr (T::kLast == 2) {
      run_stage<T, 1, false>(pass.twiddles, shared, shared);
      __syncthreads();
    }
  }

  for_butterflies<T, T::kLast>(pass.twiddles, [&]<class B>(B butterfly, Value(&v)[B::kRadix]) {
    if (mode == Mode::inverse) {
      with_bins(pass.spectrum, [&](const auto* bins) {
#pragma unroll
        for (int r = 0; r < B::kRadix; ++r)
          v[r] = value_of(transformed<T, kStripColumns>(bins + (live ? line : 0), butterfly, r));
      });
    } else if constexpr (T::kLast == 0) {
      input.load_transformed(butterfly, v);
    } else {
      shared.load(butterfly, v);
      dft<false>(v);
    }
    if (mode == Mode::forward) {
      if (!live) return;
      return with_bins(pass.spectrum, [&]<class Bin>(Bin* bins) {
#pragma unroll
        for (int r = 0; r < B::kRadix; ++r)
          transformed<T, kStripColumns>(bins + line, butterfly, r) = stored_as<Bin>(v[r], pass.spectrum.gain);
      });
    }
    const auto weighed = [&](Value value) {
      return Value{value.re * pass.factor.re, value.im * pass.factor.im};
    };
    if (mode == Mode::capture) {
      Value* const factors = static_cast<Value*>(pass.transfer.data) + first_factor;
#pragma unroll
      for (int r = 0; r < B::kRadix; ++r) transformed<T, T::kLines>(factors, butterfly, r) = weighed(v[r]);
      return;
    }
    if (mode == Mode::filter) {
      with_bins(pass.transfer, [&](const auto* bins) {
#pragma unroll
        for (int r = 0; r < B::kRadix; ++r)
          v[r] =
              multiply(v[r], weighed(value_of(transformed<T, T::kLines>(bins + first_factor, butterfly, r))));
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
