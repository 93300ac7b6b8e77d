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

VolumeRef rows_of(void* memory, Extent stored) {
  return {.data = static_cast<float*>(memory),
          .plane_stride = std::int64_t{stored.y} * stored.x,
          .line_stride = stored.x};
}

void prefault_in_parallel(void* memory, std::int64_t bytes, int threads) {
  constexpr std::int64_t kPiece = 4 << 20;
  parallel_runs(bytes, kPiece, threads, [&](std::int64_t first, std::int64_t count) {
    prefault(static_cast<std::byte*>(memory) + first, count);
  });
}

RowRange all_rows(Extent corner) {
  return {.corner = corner, .first = 0, .count = std::int64_t{corner.z} * corner.y};
}

VolumeRef from(Extent origin, VolumeRef volume) {
  volume.data += origin.z * volume.plane_stride + origin.y * volume.line_stride + origin.x;
  return volume;
}

}  // namespace

GpuBackend::GpuBackend(Device device, int threads, const Needs& needs)
    : queue_(GpuQueue::borrow(device, threads)), maps_(needs.steps.on_cuda().maps) {}

void GpuBackend::require_room(const Needs& needs, double spectrum_bytes, double own_bytes) const {
  queue_->require_room(needs.transfer_functions * spectrum_bytes + own_bytes + volume_bytes(needs),
                       needs.job);
}

std::shared_ptr<void> GpuBackend::allocate_kept(std::int64_t bytes) const {
  const auto owner = std::make_shared<std::pair<std::shared_ptr<GpuQueue>, std::shared_ptr<void>>>(
      queue_, queue_->allocate_exactly(bytes));
  return {owner, owner->second.get()};
}

Volume GpuBackend::make_volume(Extent extent) {
  const Extent stored = stored_extent(extent);
  const auto memory = allocate_kept(voxel_count(stored) * size_of(DType::float32));
  return {memory, rows_of(memory.get(), stored)};
}

Volume GpuBackend::make_host_volume(Extent extent) {
  const Extent stored = stored_extent(extent);
  const std::int64_t bytes = voxel_count(stored) * size_of(DType::float32);
  const std::shared_ptr<void> memory = allocate(Device::cpu(), bytes);
  prefault_in_parallel(memory.get(), bytes, queue_->threads());
  const DeviceScope scope(device().index);
  check(cudaHostRegister(memory.get(), bytes, cudaHostRegisterMapped), "pin host memory for the GPU");
  const std::shared_ptr<void> pinned(memory.get(), [memory](void* first) {
    cudaDeviceSynchronize();
    cudaHostUnregister(first);
  });
  void* seen = nullptr;
  check(cudaHostGetDevicePointer(&seen, memory.get(), 0), "pin host memory for the GPU");
  return {pinned, rows_of(seen, stored), true};
}

void GpuBackend::write_reachable(const Volume& target, const ArrayView& source, Extent origin) {
  const DeviceScope scope(device().index);
  if (source.device.is_cuda()) {
    Shape strides(3, 0);
    std::ranges::copy_backward(source.strides, strides.end());
    convert_rows(from(origin, target.ref), all_rows(extent_of(source.shape)), source.data, source.dtype,
                 {strides[0], strides[1], strides[2]}, 0, queue_->stream());
  }
  queue_->wait();
  if (!source.device.is_cuda()) upload(device(), queue_->threads(), from(origin, target.ref), source);
}

void GpuBackend::read_reachable(const Volume& source, const Destination& target, Extent origin) {
  const DeviceScope scope(device().index);
  if (target.device.is_cuda()) {
    pack_rows(from(origin, source.ref), all_rows(target.extent), target.rows.data, queue_->stream());
  }
  queue_->wait();
  if (!target.device.is_cuda()) download(device(), queue_->threads(), from(origin, source.ref), target);
}

// The first write to fresh host memory costs more than the download, and the host is idle meanwhile.
std::future<void> GpuBackend::prepare_output(const OutputView& target) const {
  constexpr std::int64_t kLeastBytes = 4 << 20;
  constexpr int kMostThreads = 4;
  const std::int64_t bytes = element_count(target.shape) * size_of(DType::float32);
  if (target.device.is_cuda() || bytes < kLeastBytes) return {};
  return std::async(std::launch::async, prefault_in_parallel, target.data, bytes,
                    std::min(queue_->threads(), kMostThreads));
}

float GpuBackend::largest_of(VolumeRef source, Extent region, bool of_magnitudes) {
  const DeviceScope scope(device().index);
  const Scratch<float> result = queue_->allocate<float>(1);
  find_largest(source, all_rows(region), of_magnitudes, result.get(), queue_->stream());
  return queue_->download(result.get(), 1).front();
}

void GpuBackend::map(AnyStep step, Extent region) { launch_map(step, {.region = region, .extent = region}); }

void GpuBackend::launch_map(AnyStep step, MapPass pass) {
  constexpr int kAmpleBlocks = 4096;
  constexpr int kMostRuns = 65535;
  const int patches = ceil_div(pass.extent.y, MapPass::kPatch.y) * ceil_div(pass.extent.x, MapPass::kPatch.x);
  pass.planes = std::max(std::min(pass.extent.z / ceil_div(kAmpleBlocks, patches), MapPass::kPatch.z),
                         ceil_div(pass.extent.z, kMostRuns));
  const dim3 blocks(patches, ceil_div(pass.extent.z, pass.planes));
  pass.block_sums = block_sums(step, std::int64_t{blocks.x} * blocks.y);
  queue_->start({maps_[step.index], MapPass::kThreads}, blocks, &pass, step.step);
}

Sums* GpuBackend::block_sums(AnyStep step, std::int64_t blocks) {
  if (!step.wants_sums) return nullptr;
  const DeviceScope scope(device().index);
  block_sums_ = sums_memory_.reserve<Sums>(blocks);
  if (!step.adds_to_sums)
    check(cudaMemsetAsync(block_sums_, 0, blocks * sizeof(Sums), queue_->stream()), "clear memory");
  blocks_summed_ = static_cast<int>(blocks);
  return block_sums_;
}

Sums GpuBackend::sums() {
  const DeviceScope scope(device().index);
  add_up(block_sums_, std::exchange(blocks_summed_, 1), queue_->stream());
  return queue_->download(block_sums_, 1).front();
}

bool runs_fused(Device device, Extent grid, const Needs& needs) {
  return find_fused_kernels(device, grid, needs).has_value();
}

std::unique_ptr<Backend> make_backend(Device device, int threads, Extent grid, const Needs& needs) {
  const std::optional<FusedKernels> kernels = find_fused_kernels(device, grid, needs);
  return kernels ? make_fused_backend(device, threads, grid, needs, *kernels)
                 : make_cufft_backend(device, threads, grid, needs);
}

}  // namespace wavefold::engine::cuda
