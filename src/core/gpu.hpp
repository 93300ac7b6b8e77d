#pragma once

// What the layers without CUDA need of a GPU. The build links gpu_cuda.cpp or gpu_absent.cpp.

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "wavefold/device.hpp"

namespace wavefold::gpu {

struct Survey {
  std::vector<DeviceInfo> usable;
  std::vector<int> shared_bytes;  ///< The most that a thread block can have, by the index of any GPU.
  std::string problem;            ///< Why a GPU, or every GPU, is missing from `usable`.
  bool has_unusable = false;      ///< The machine seems to have a GPU that is not among them.
};

/// Made on first use. It creates no CUDA context.
const Survey& survey();

/// The device must be one of the usable GPUs.
inline const DeviceInfo& info_of(Device device) {
  return *std::ranges::find(survey().usable, device, &DeviceInfo::device);
}

/// The bytes of shared memory that a thread block may use: the GPU's, or fewer if WAVEFOLD_SHARED_KIB says
/// so.
int shared_memory(Device device);

/// As in 13000; 0 without CUDA.
int runtime_version();

/// The keeper of memory that earlier jobs left for later ones. That memory counts as free, and goes when an
/// allocation needs it.
struct IdleMemory {
  std::int64_t (*bytes)(int index);
  void (*release)(int index);
};
inline constexpr IdleMemory kNoIdleMemory{[](int /*index*/) { return std::int64_t{0}; },
                                          [](int /*index*/) {}};
inline std::atomic<const IdleMemory*> idle_memory = &kNoIdleMemory;

std::int64_t free_memory(int index);
std::shared_ptr<void> allocate(int index, std::int64_t bytes);
/// Copies between the host and GPU `index` in either direction, and waits for the end.
void copy(int index, void* to, const void* from, std::int64_t bytes);

}  // namespace wavefold::gpu
