#pragma once

// A spectrum's bins as they lie in global memory between passes: in float32, or scaled and in float16.

#include <cuda_fp16.h>

#include "engine/cuda/passes.hpp"

namespace wavefold::engine::cuda {

/// The real part of a float16 bin is the low half of its word.
using HalfBin = std::uint32_t;

/// Adjacent bins, which move as one vector.
template <class Bin>
struct TwoBins {
  Bin first;
  Bin second;
};

__device__ __forceinline__ TwoBins<Value> load_two(const Value* from) {
  const float4 both = *reinterpret_cast<const float4*>(from);
  return {{both.x, both.y}, {both.z, both.w}};
}
__device__ __forceinline__ TwoBins<HalfBin> load_two(const HalfBin* from) {
  const uint2 both = *reinterpret_cast<const uint2*>(from);
  return {both.x, both.y};
}
__device__ __forceinline__ void store_two(Value first, Value second, Value* to) {
  *reinterpret_cast<float4*>(to) = {first.re, first.im, second.re, second.im};
}
__device__ __forceinline__ void store_two(HalfBin first, HalfBin second, HalfBin* to) {
  *reinterpret_cast<uint2*>(to) = {first, second};
}

__device__ __forceinline__ Value value_of(Value bin) { return bin; }
__device__ __forceinline__ Value value_of(HalfBin bin) {
  const float2 parts = __half22float2(reinterpret_cast<const __half2&>(bin));
  return {parts.x, parts.y};
}

/// Only float16 needs the gain.
template <class Bin>
__device__ __forceinline__ Bin stored_as(Value value, float gain = 1) {
  if constexpr (std::is_same_v<Bin, Value>) {
    return value;
  } else {
    const __half2 parts = __floats2half2_rn(gain * value.re, gain * value.im);
    return reinterpret_cast<const HalfBin&>(parts);
  }
}

/// Calls `body(bins)` with the spectrum's memory as an array of the type that it holds.
template <class Body>
__device__ __forceinline__ void with_bins(const Spectrum& spectrum, const Body& body) {
  spectrum.is_half ? body(static_cast<HalfBin*>(spectrum.data)) : body(static_cast<Value*>(spectrum.data));
}

}  // namespace wavefold::engine::cuda
