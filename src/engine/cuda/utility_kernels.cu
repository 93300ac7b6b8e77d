#include "engine/cuda/utility_kernels.hpp"

#include <algorithm>

#include "core/cuda_support.hpp"
#include "core/elements.hpp"
#include "engine/cuda/site.cuh"
#include "engine/cuda/stored_bins.cuh"

namespace wavefold::engine::cuda {
namespace {

constexpr int kThreads = 256;
constexpr int kWarps = kThreads / 32;

unsigned blocks_for(std::int64_t items, std::int64_t per_block) {
  return static_cast<unsigned>(std::min<std::int64_t>(ceil_div(items, per_block), 1 << 20));
}

/// Calls `body(row, z, y, x)` for every voxel of the range, a warp to a row.
template <class Body>
__device__ __forceinline__ void for_voxels(RowRange rows, const Body& body) {
  for (std::int64_t row = blockIdx.x * kWarps + threadIdx.x / 32; row < rows.count;
       row += gridDim.x * kWarps) {
    const int z = static_cast<int>((rows.first + row) / rows.corner.y);
    const int y = static_cast<int>((rows.first + row) % rows.corner.y);
#pragma unroll 4
    for (int x = static_cast<int>(threadIdx.x % 32); x < rows.corner.x; x += 32) body(row, z, y, x);
  }
}

template <class T>
__global__ void convert_kernel(VolumeRef target, RowRange rows, const T* __restrict__ source,
                               PerAxis<std::int64_t> strides, std::int64_t source_offset) {
  for_voxels(rows, [&](std::int64_t /*row*/, int z, int y, int x) {
    const T element = source[z * strides.z + y * strides.y + x * strides.x - source_offset];
    *Site::at(target, z, y, x) = static_cast<float>(element);
  });
}

__global__ void pack_kernel(VolumeRef source, RowRange rows, float* __restrict__ target) {
  for_voxels(rows, [&](std::int64_t row, int z, int y, int x) {
    target[row * rows.corner.x + x] = *Site::at(source, z, y, x);
  });
}

/// Floats from 0 on are in the same order as their bits.
__global__ void largest_kernel(VolumeRef source, RowRange rows, bool of_magnitudes, int* largest_bits) {
  float largest = 0;
  for_voxels(rows, [&](std::int64_t /*row*/, int z, int y, int x) {
    const float value = *Site::at(source, z, y, x);
    largest = fmaxf(largest, of_magnitudes ? fabsf(value) : value);
  });
  for (int distance = 16; distance > 0; distance /= 2)
    largest = fmaxf(largest, __shfl_down_sync(~0U, largest, distance));
  if (threadIdx.x % 32 == 0) atomicMax(largest_bits, __float_as_int(largest));
}

__global__ void add_up_kernel(Sums* sums, int count) {
  double totals[kSumSlots] = {};
  for (int i = 1 + static_cast<int>(threadIdx.x); i < count; i += static_cast<int>(blockDim.x)) {
    for (int slot = 0; slot < kSumSlots; ++slot) totals[slot] += sums[i][slot];
  }
  add_block_sums(totals, sums[0]);
}

__global__ void multiply_kernel(Value* spectrum, const Value* transfer, std::int64_t count, float sign,
                                float scale) {
  for (std::int64_t i = blockIdx.x * kThreads + threadIdx.x; i < count; i += gridDim.x * kThreads) {
    const Value factor = scaled(transfer[i], scale);
    spectrum[i] = multiply(spectrum[i], Value{factor.re, factor.im * sign});
  }
}

__global__ void halve_kernel(const Value* bins, HalfBin* halves, std::int64_t pairs, float gain) {
  for (std::int64_t i = blockIdx.x * kThreads + threadIdx.x; i < pairs; i += gridDim.x * kThreads) {
    const auto [first, second] = load_two(bins + 2 * i);
    store_two(stored_as<HalfBin>(first, gain), stored_as<HalfBin>(second, gain), halves + 2 * i);
  }
}

void check_launch() { gpu::check(cudaGetLastError(), "launch a kernel"); }

}  // namespace

void convert_rows(VolumeRef target, RowRange rows, const void* source, DType dtype,
                  PerAxis<std::int64_t> strides, std::int64_t source_offset, cudaStream_t stream) {
  with_element_type(dtype, [&]<class T>(std::type_identity<T>) {
    convert_kernel<<<blocks_for(rows.count, kWarps), kThreads, 0, stream>>>(
        target, rows, static_cast<const T*>(source), strides, source_offset);
  });
  check_launch();
}

void pack_rows(VolumeRef source, RowRange rows, float* target, cudaStream_t stream) {
  pack_kernel<<<blocks_for(rows.count, kWarps), kThreads, 0, stream>>>(source, rows, target);
  check_launch();
}

void find_largest(VolumeRef source, RowRange rows, bool of_magnitudes, float* result, cudaStream_t stream) {
  gpu::check(cudaMemsetAsync(result, 0, sizeof(float), stream), "clear GPU memory");
  largest_kernel<<<blocks_for(rows.count, 16 * kWarps), kThreads, 0, stream>>>(
      source, rows, of_magnitudes, reinterpret_cast<int*>(result));
  check_launch();
}

void halve_bins(const Value* bins, void* halves, std::int64_t count, float gain, cudaStream_t stream) {
  halve_kernel<<<blocks_for(count, 8 * kThreads), kThreads, 0, stream>>>(bins, static_cast<HalfBin*>(halves),
                                                                         count / 2, gain);
  check_launch();
}

void add_up(Sums* sums, int count, cudaStream_t stream) {
  add_up_kernel<<<1, 1024, 0, stream>>>(sums, count);
  check_launch();
}

void multiply_spectra(Value* spectrum, const Value* transfer, std::int64_t count, Direction direction,
                      float scale, cudaStream_t stream) {
  const float sign = direction == Direction::correlate ? -1.0F : 1.0F;
  multiply_kernel<<<blocks_for(count, 2 * kThreads), kThreads, 0, stream>>>(spectrum, transfer, count, sign,
                                                                            scale);
  check_launch();
}

}  // namespace wavefold::engine::cuda
