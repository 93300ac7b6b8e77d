#pragma once

// Launchers of the kernels that are the same for every length and step.

#include <cuda_runtime_api.h>

#include "engine/backend.hpp"
#include "engine/cuda/passes.hpp"

namespace wavefold::engine::cuda {

/// A run of the rows of a volume's corner, counted in C order.
struct RowRange {
  Extent corner;
  std::int64_t first;
  std::int64_t count;
};

/// Converts rows of an array in GPU memory. `source` is the array's element at `source_offset`.
void convert_rows(VolumeRef target, RowRange rows, const void* source, DType dtype,
                  PerAxis<std::int64_t> strides, std::int64_t source_offset, cudaStream_t stream);

/// Copies rows back to back to `target`.
void pack_rows(VolumeRef source, RowRange rows, float* target, cudaStream_t stream);

/// Sets `*result` to the largest voxel or magnitude of the rows, or to 0 if none is positive.
void find_largest(VolumeRef source, RowRange rows, bool of_magnitudes, float* result, cudaStream_t stream);

/// Copies an even number of bins to float16, times `gain`.
void halve_bins(const Value* bins, void* halves, std::int64_t count, float gain, cudaStream_t stream);

/// Replaces the first of `count` sums by their total.
void add_up(Sums* sums, int count, cudaStream_t stream);

/// spectrum = spectrum x transfer (or its conjugate) x scale.
void multiply_spectra(Value* spectrum, const Value* transfer, std::int64_t count, Direction direction,
                      float scale, cudaStream_t stream);

}  // namespace wavefold::engine::cuda
