#pragma once

// What a step sees on the GPU (see "engine/step.hpp"): four voxels per thread.

#include "engine/cuda/tile.cuh"

namespace wavefold::engine::cuda {

struct Pack {
  static constexpr int kWidth = 4;
  float lane[kWidth];

  Pack() = default;
  __device__ Pack(float all) : lane{all, all, all, all} {}
  __device__ explicit Pack(float4 four) : lane{four.x, four.y, four.z, four.w} {}
  [[nodiscard]] __device__ float4 four() const { return {lane[0], lane[1], lane[2], lane[3]}; }

  template <class Make>
  __device__ __forceinline__ static Pack each(const Make& make) {
    return Pack(float4{make(0), make(1), make(2), make(3)});
  }
  friend __device__ Pack operator+(Pack a, Pack b) {
    return each([&](int i) { return a.lane[i] + b.lane[i]; });
  }
  friend __device__ Pack operator-(Pack a, Pack b) {
    return each([&](int i) { return a.lane[i] - b.lane[i]; });
  }
  friend __device__ Pack operator*(Pack a, Pack b) {
    return each([&](int i) { return a.lane[i] * b.lane[i]; });
  }
  friend __device__ Pack operator/(Pack a, Pack b) {  // by normal numbers, within 2 units in the last place
    return each([&](int i) {
      float inverse = 0;
      asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(b.lane[i]));
      return a.lane[i] * inverse;
    });
  }
  friend __device__ Pack max(Pack a, Pack b) {
    return each([&](int i) { return fmaxf(a.lane[i], b.lane[i]); });
  }
  friend __device__ Pack sqrt(Pack a) {
    return each([&](int i) { return sqrtf(a.lane[i]); });
  }
  friend __device__ Pack rsqrt(Pack a) {  // of normal numbers, within 2 units in the last place
    return each([&](int i) {
      float root = 0;
      asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(root) : "f"(a.lane[i]));
      return root;
    });
  }
  friend __device__ Pack log(Pack a) {
    return each([&](int i) { return logf(a.lane[i]); });
  }
  friend __device__ Pack if_less(Pack a, Pack b, Pack then, Pack otherwise) {
    return each([&](int i) { return a.lane[i] < b.lane[i] ? then.lane[i] : otherwise.lane[i]; });
  }
  friend __device__ bool any_less(Pack a, Pack b) {
    bool any = false;
    unroll<kWidth>([&](auto i) { any |= a.lane[i] < b.lane[i]; });
    return any;
  }
};

using ThreadSums = float[kSumSlots];

struct Site {
  static constexpr int kWidth = Pack::kWidth;
  int z;
  int y;
  int x;
  int end;  ///< The region's width.
  ThreadSums& sums;

  [[nodiscard]] __device__ Pack columns() const {
    return Pack::each([&](int i) { return static_cast<float>(x + i); });
  }
  /// In a form that takes one instruction for each further row, and two for a further plane.
  __device__ static float* at(VolumeRef volume, int z, int y, int x) {
    auto* const plane = reinterpret_cast<char*>(volume.data + x) +
                        static_cast<unsigned>(z) * (volume.plane_stride * sizeof(float));
    return &GlobalRun<float>{reinterpret_cast<float*>(plane),
                             static_cast<int>(volume.line_stride) * int{sizeof(float)}}[y];
  }
  [[nodiscard]] __device__ Pack load(VolumeRef volume, int at_z, int at_y) const {
    return Pack(*reinterpret_cast<const float4*>(at(volume, at_z, at_y, x)));
  }
  [[nodiscard]] __device__ Pack load(VolumeRef volume) const { return load(volume, z, y); }
  [[nodiscard]] __device__ Pack load_beside(VolumeRef volume, int at_z, int at_y, int side, int width) const {
    const float4 own = load(volume, at_z, at_y).four();
    const float* first = at(volume, at_z, at_y, x);
    if (side < 0) return Pack(float4{first[x > 0 ? -1 : width - 1], own.x, own.y, own.z});
    const float next = first[x + kWidth < width ? kWidth : -x];
    return if_less(columns(), static_cast<float>(width - 1), Pack(float4{own.y, own.z, own.w, next}), next);
  }
  [[nodiscard]] __device__ static Pack at_left(Pack own, Pack left) {
    return Pack(float4{left.lane[0], own.lane[0], own.lane[1], own.lane[2]});
  }
  __device__ void prefetch(VolumeRef volume, int at_z, int at_y) const {
    cuda::prefetch(at(volume, at_z, at_y, x));
  }
  __device__ void store(VolumeRef volume, Pack value) const {
    *reinterpret_cast<float4*>(at(volume, z, y, x)) = value.four();
  }
  /// Voxel by voxel, so that it waits for no load.
  __device__ void store_if_less(VolumeRef volume, Pack a, Pack b, Pack value) const {
#pragma unroll
    for (int i = 0; i < kWidth; ++i) {
      if (a.lane[i] < b.lane[i]) at(volume, z, y, x)[i] = value.lane[i];
    }
  }
  template <class Source>
  [[nodiscard]] __device__ Pack gather(VolumeRef volume, int at_z, int at_y, const Source& source,
                                       float fill) const {
    Pack gathered = fill;
#pragma unroll 1  // this is in every row kernel, and rarely runs
    for (int i = 0; i < kWidth; ++i) {
      const int column = source(x + i);
      const float next = column < 0 ? fill : *at(volume, at_z, at_y, column);
      gathered = Pack(float4{gathered.lane[1], gathered.lane[2], gathered.lane[3], next});
    }
    return gathered;
  }
  __device__ void add(int slot, Pack value) const {
    const Pack kept = inside(value);
    sums[slot] += (kept.lane[0] + kept.lane[1]) + (kept.lane[2] + kept.lane[3]);
  }
  /// Zero beyond the region.
  [[nodiscard]] __device__ Pack inside(Pack value) const {
    return Pack::each([&](int i) { return x + i < end ? value.lane[i] : 0.0F; });
  }
};

/// Adds the block's sums to `target` in a fixed order. Every thread of the block must call it.
template <class Number>
__device__ __forceinline__ void add_block_sums(const Number (&sums)[kSumSlots], Sums& target) {
  __shared__ Number by_warp[32][kSumSlots];
#pragma unroll
  for (int slot = 0; slot < kSumSlots; ++slot) {
    Number sum = sums[slot];
#pragma unroll
    for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(~0U, sum, distance);
    if (threadIdx.x % 32 == 0) by_warp[threadIdx.x / 32][slot] = sum;
  }
  __syncthreads();
  if (threadIdx.x < kSumSlots) {
    double total = 0;
#pragma unroll 1
    for (unsigned warp = 0; warp < blockDim.x / 32; ++warp) total += by_warp[warp][threadIdx.x];
    atomicAdd(&target[threadIdx.x], total);  // unlike +=, it waits for no load
  }
}

}  // namespace wavefold::engine::cuda
