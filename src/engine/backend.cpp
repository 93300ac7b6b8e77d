#include "engine/backend.hpp"

#include <algorithm>

#include "core/elements.hpp"
#include "core/gpu.hpp"
#include "core/memory.hpp"
#include "engine/cpu/cpu_backend.hpp"
#include "engine/cuda/cuda_backend.hpp"
#include "engine/lengths.hpp"
#include "wavefold/error.hpp"

namespace wavefold::engine {

namespace {

/// A GPU that is absent is taken to be like most, for a caller that only wants a figure.
bool runs_fused([[maybe_unused]] Device device, Extent grid, [[maybe_unused]] const Needs& needs) {
#ifdef WAVEFOLD_WITH_CUDA
  if (device.index < std::ssize(gpu::survey().shared_bytes)) return cuda::runs_fused(device, grid, needs);
#endif
  return fast_grid(grid) == grid && std::max({grid.z, grid.y, grid.x}) <= kFusedLengths.back();
}

}  // namespace

void copy_into(const Destination& target, const ArrayView& source) {
  for (std::int64_t row = 0; row < std::int64_t{target.extent.z} * target.extent.y; ++row)
    read_row(source, row, target.row(row));
}

void Backend::write(const Volume& target, const ArrayView& source, Extent origin) {
  Array storage;
  write_reachable(target, source.device == device() ? source : view_on_host(source, storage), origin);
}

void Backend::read(const Volume& source, const Destination& target, Extent origin) {
  if (!target.device.is_cuda() || target.device == device()) return read_reachable(source, target, origin);
  through_host({.data = target.rows.data, .shape = shape_of(target.extent, 3), .device = target.device},
               [&](const OutputView& on_host) { read_reachable(source, on_host, origin); });
}

double footprint(Device device, int threads, Extent grid, const Needs& needs) {
  if (!device.is_cuda()) return cpu::footprint(threads, grid, needs);
  // cuFFT's work area is one spectrum, and several where a length has a large prime factor.
  const int work_areas = runs_fused(device, grid, needs) ? 0 : (fast_grid(grid) == grid ? 1 : 4);
  const double spectrum = 4.0 * grid.z * grid.y * round_up(grid.x + 4, 64);
  return (1 + needs.transfer_functions + work_areas) * spectrum + cuda::volume_bytes(needs);
}

double gpu_volume_bytes(Extent extent) {
  return 4 * static_cast<double>(voxel_count(cuda::stored_extent(extent)));
}

std::unique_ptr<Backend> make_backend(Device device, int threads, Extent grid, const Needs& needs) {
  threads = resolve_threads(threads);
#ifdef WAVEFOLD_WITH_CUDA
  if (device.is_cuda()) return cuda::make_backend(device, threads, grid, needs);
#endif
  if (device.is_cuda()) throw DeviceError(gpu::survey().problem);
  return cpu::make_backend(threads, grid, needs);
}

}  // namespace wavefold::engine
