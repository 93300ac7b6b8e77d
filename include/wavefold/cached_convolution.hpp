#pragma once

// Circular convolution for callers that cannot keep a plan, such as Fiji. Plans and the kernels' spectra are
// kept for each device from call to call, and callers take turns.

#include "wavefold/array.hpp"

namespace wavefold::cached {

/// The arrays are contiguous float32 volumes on the host, and `out` may be the image's memory. `writing` is
/// set before the first voxel of `out` changes. Throws a `MemoryError` if the device has no room for a plan.
void convolve(Device device, const ArrayView& image, const ArrayView& kernel, const OutputView& out,
              bool& writing);

/// What is kept for a device.
double bytes_kept(Device device);

/// What a plan for this shape, with one kernel, takes on a GPU.
double gpu_bytes_needed(const Shape& shape);

void clear();

}  // namespace wavefold::cached
