#include "engine/team_queue.hpp"

#include "core/memory.hpp"

namespace wavefold::engine {

std::unique_ptr<TeamQueue> make_team_queue([[maybe_unused]] Device device, int threads, double most_bytes) {
#ifdef WAVEFOLD_WITH_CUDA
  if (device.is_cuda()) return cuda::make_team_queue(device, threads, most_bytes);
#endif
  return cpu::make_team_queue(threads, most_bytes);
}

void* Buffer::reserve_bytes(std::int64_t bytes) {
  if (bytes > bytes_) {
    memory_.reset();
    bytes_ = 0;
    memory_ = allocate(device_, bytes + kPlaneSlack * std::int64_t{sizeof(float)});
    bytes_ = bytes;
  }
  return memory_.get();
}

}  // namespace wavefold::engine
