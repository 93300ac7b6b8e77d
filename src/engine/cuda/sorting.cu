#include <cub/device/device_radix_sort.cuh>

#include "engine/cuda/gpu_queue.hpp"

namespace wavefold::engine::cuda {

std::vector<float> GpuQueue::download_sorted(const float* first, int count) {
  const gpu::DeviceScope scope(device().index);
  const Scratch<float> sorted = allocate<float>(count);
  std::size_t work_bytes = 0;
  const auto sort = [&](void* work) {
    gpu::check(cub::DeviceRadixSort::SortKeys(work, work_bytes, first, sorted.get(), count, 0, 32, stream()),
               "sort on the GPU");
  };
  sort(nullptr);  // only sets the bytes
  sort(allocate_bytes(static_cast<std::int64_t>(work_bytes)).get());
  return download(sorted.get(), count);
}

}  // namespace wavefold::engine::cuda
