#include "core/memory.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/control_groups.hpp"
#include "core/gpu.hpp"
#include "core/portable.hpp"
#include "core/text.hpp"

namespace wavefold {
namespace {

constexpr std::int64_t kPage = 4096;
constexpr std::int64_t kHugePage = 2 << 20;

// Linux grants more memory than it has and kills the process that uses it, so a job must ask first.
double free_host_memory() {
  return std::max(0.0, std::min(available_host_memory(), memory_left_in_groups()));
}

}  // namespace

std::shared_ptr<void> allocate(Device device, std::int64_t bytes) {
  bytes = std::max<std::int64_t>(bytes, 1);
  if (device.is_cuda()) return gpu::allocate(device.index, bytes);
  const std::int64_t alignment = bytes >= kHugePage ? kHugePage : kPage;
  bytes = round_up(bytes, alignment);
  // Not `aligned_alloc`: glibc's does not reuse a freed block for an equal request, so a stream's heap would
  // grow.
  auto room = static_cast<std::size_t>(bytes + alignment);
  std::shared_ptr<void> block(std::malloc(room), std::free);
  void* memory = block.get();
  if (memory == nullptr) {
    throw MemoryError(formatted("cannot allocate {} of host memory", bytes_text(static_cast<double>(bytes))));
  }
  std::align(alignment, bytes, memory, room);
  if (alignment == kHugePage) prefer_huge_pages(memory, bytes);
  return {std::move(block), memory};
}

double free_memory(Device device) {
  return device.is_cuda() ? static_cast<double>(gpu::free_memory(device.index)) : free_host_memory();
}

Array make_result(const Shape& shape, Device device, std::string_view job) {
  require_memory(device, 4.0 * static_cast<double>(element_count(shape)),
                 formatted("the {} result of {}", shape_text(shape), job));
  return Array(shape, DType::float32, device);
}

void require_memory(Device device, double bytes, std::string_view job) {
  if (bytes < kAlwaysFits) return;
  const double free = free_memory(device);
  if (bytes <= free) return;
  throw MemoryError(formatted("{} needs {} of memory on {}, but only {} is free{}", job, bytes_text(bytes),
                              device.name(), bytes_text(free),
                              device.is_cuda() ? "; the device \"cpu\" may have more" : ""));
}

void require_within_limit(std::int64_t limit, double bytes, std::string_view job) {
  if (limit <= 0 || bytes <= static_cast<double>(limit)) return;
  throw MemoryError(formatted("{} needs {} of memory on cpu, but the limit is {}", job, bytes_text(bytes),
                              bytes_text(static_cast<double>(limit))));
}

}  // namespace wavefold
