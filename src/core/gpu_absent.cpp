#include "core/gpu.hpp"

#include "wavefold/error.hpp"

namespace wavefold::gpu {

const Survey& survey() {
  static const Survey none{
      .usable = {}, .shared_bytes = {}, .problem = "this build of wavefold was made without CUDA"};
  return none;
}

int shared_memory(Device /*device*/) { throw DeviceError(survey().problem); }

int runtime_version() { return 0; }

std::int64_t free_memory(int /*index*/) { throw DeviceError(survey().problem); }

std::shared_ptr<void> allocate(int /*index*/, std::int64_t /*bytes*/) { throw DeviceError(survey().problem); }

void copy(int /*index*/, void* /*to*/, const void* /*from*/, std::int64_t /*bytes*/) {
  throw DeviceError(survey().problem);
}

}  // namespace wavefold::gpu
