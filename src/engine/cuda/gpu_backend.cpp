#include "engine/cuda/gpu_backend.hpp"

#include <algorithm>

#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "engine/cuda/cuda_backend.hpp"
#include "engine/cuda/transfers.hpp"
#include "engine/cuda/utility_kernels.hpp"

namespace wavefold::engine::cuda {
namespace {

using gpu::check;
using gpu::DeviceScope;

/// Rows start on 32-byte sectors.
Extent stored_extent(Extent extent) { return {.z = extent.z, .y = extent.y, .x = round_up(extent.x, 8)}; }

RowRange all_rows(Extent corner) {
  return {.corner = corner, .first = 0, .count = std::int64_t{corner.z} * corner.y};
}

VolumeRef from(Extent origin, VolumeRef volume) {
  volume.data += origin.z * volume.plane_stride + origin.y * volume.line_stride + origin.x;
  return volume;
}

}  // namespace

GpuBackend::GpuBackend(Device device, int threads, const Needs& needs)
    : device_(device), threads_(threads), map_kernel_(needs.steps.on_cuda().map) {}

void GpuBackend::require_room(const Needs& needs, double spectrum_bytes, double own_bytes) const {
  double bytes = needs.transfer_functions * spectrum_bytes + own_bytes;
  for (const Extent extent : needs.volumes)
    bytes += 4 * static_cast<double>(voxel_count(stored_extent(extent)));
  require_memory(device_, bytes, needs.job);
}

Volume GpuBackend::make_volume(Extent extent) {
  const Extent stored = stored_extent(extent);
  const auto memory = allocate(device_, voxel_count(stored) * size_of(DType::float32));
  return {.memory = memory,
          .ref = {.data = static_cast<float*>(memory.get()),
                  .plane_stride = std::int64_t{stored.y} * stored.x,
                  .line_stride = stored.x}};
}

// A caller's array on the GPU is ready once the default stream's work is done; DLPack has producers see to
// it.
void GpuBackend::follow_default_stream() const {
  check(cudaEventRecord(caller_ready_.get(), cudaStreamLegacy), "record an event");
  check(cudaStreamWaitEvent(stream(), caller_ready_.get()), "wait for the default stream");
}

void GpuBackend::write_reachable(const Volume& target, const ArrayView& source, Extent origin) {
  const DeviceScope scope(device_.index);
  if (source.device.is_cuda()) {
    Shape strides(3, 0);
    std::ranges::copy_backward(source.strides, strides.end());
    follow_default_stream();
    convert_rows(from(origin, target.ref), all_rows(extent_of(source.shape)), source.data, source.dtype,
                 {strides[0], strides[1], strides[2]}, 0, stream());
  }
  synchronize();
  if (!source.device.is_cuda()) upload(device_, threads_, from(origin, target.ref), source);
}

void GpuBackend::read_reachable(const Volume& source, const Destination& target, Extent origin) {
  const DeviceScope scope(device_.index);
  if (target.device.is_cuda()) {
    follow_default_stream();
    pack_rows(from(origin, source.ref), all_rows(target.extent), target.rows.data, stream());
  }
  synchronize();
  if (!target.device.is_cuda()) download(device_, threads_, from(origin, source.ref), target);
}

// The first write to fresh host memory costs more than the download, and the host is idle meanwhile.
std::future<void> GpuBackend::prepare_output(const OutputView& target) const {
  static constexpr std::int64_t kPiece = 4 << 20;
  constexpr int kMostThreads = 4;
  const std::int64_t bytes = element_count(target.shape) * size_of(DType::float32);
  if (target.device.is_cuda() || bytes < kPiece) return {};
  auto* first = reinterpret_cast<std::byte*>(target.data);
  return std::async(std::launch::async, [=, threads = std::min(threads_, kMostThreads)] {
    parallel_for(ceil_div(bytes, kPiece), threads, [&](std::int64_t piece, int /*worker*/) {
      prefault(first + piece * kPiece, std::min(kPiece, bytes - piece * kPiece));
    });
  });
}

float GpuBackend::largest(const Volume& source, Extent region) {
  const DeviceScope scope(device_.index);
  const auto on_device = allocate(device_, sizeof(float));
  find_largest(source.ref, all_rows(region), static_cast<float*>(on_device.get()), stream());
  float result = 0;
  check(cudaMemcpyAsync(&result, on_device.get(), sizeof result, cudaMemcpyDeviceToHost, stream()),
        "copy from the GPU");
  synchronize();
  return result;
}

void GpuBackend::map(AnyStep step, Extent region) {
  const DeviceScope scope(device_.index);
  launch_map(step, {.region = region, .extent = region});
}

void GpuBackend::launch_map(AnyStep step, MapPass pass) {
  const auto rows = std::int64_t{pass.extent.z} * pass.extent.y;
  const auto blocks =
      std::min<std::int64_t>(ceil_div<std::int64_t>(rows, MapPass::kRowsPerBlock), MapPass::kMostBlocks);
  pass.block_sums = block_sums(step, blocks);
  launch(map_kernel_, static_cast<unsigned>(blocks), MapPass::kThreads, 0, &pass, step.step);
}

Sums* GpuBackend::block_sums(AnyStep step, std::int64_t blocks) {
  if (!step.wants_sums) return nullptr;
  const std::int64_t bytes = blocks * std::int64_t{sizeof(Sums)};
  if (blocks > block_sums_capacity_) {
    block_sums_ = allocate(device_, bytes);
    block_sums_capacity_ = blocks;
  }
  if (!step.adds_to_sums) check(cudaMemsetAsync(block_sums_.get(), 0, bytes, stream()), "clear memory");
  blocks_summed_ = static_cast<int>(blocks);
  return static_cast<Sums*>(block_sums_.get());
}

Sums GpuBackend::sums() {
  const DeviceScope scope(device_.index);
  add_up(static_cast<Sums*>(block_sums_.get()), std::exchange(blocks_summed_, 1), stream());
  Sums total{};
  check(cudaMemcpyAsync(total.data(), block_sums_.get(), sizeof total, cudaMemcpyDeviceToHost, stream()),
        "copy from the GPU");
  synchronize();
  return total;
}

void GpuBackend::keep_pace() {
  const DeviceScope scope(device_.index);
  std::swap(pace_[0], pace_[1]);
  check(cudaEventRecord(pace_[0].get(), stream()), "record an event");
  check(cudaEventSynchronize(pace_[1].get()), "finish the GPU's work");
}

void GpuBackend::launch(const void* kernel, dim3 blocks, int threads, int shared_bytes, const void* pass,
                        const void* step) const {
  std::array<void*, 2> arguments{const_cast<void*>(pass), const_cast<void*>(step)};
  check(cudaLaunchKernel(kernel, blocks, threads, arguments.data(), shared_bytes, stream()),
        "launch a kernel");
}

void GpuBackend::synchronize() const { check(cudaStreamSynchronize(stream()), "finish the GPU's work"); }

std::unique_ptr<Backend> make_backend(Device device, int threads, Extent grid, const Needs& needs) {
  const DeviceScope scope(device.index);
  auto fused = make_fused_backend(device, threads, grid, needs);
  return fused ? std::move(fused) : make_cufft_backend(device, threads, grid, needs);
}

}  // namespace wavefold::engine::cuda
