#include "engine/loop_queue.hpp"

#include "core/elements.hpp"

namespace wavefold::engine {

ArrayView LoopQueue::reach(const ArrayView& array, std::shared_ptr<void>& storage) {
  if (array.device == device()) return array;
  const auto on_host = std::make_shared<Array>();
  ArrayView view = view_on_host(array, *on_host);
  if (!device().is_cuda()) {
    storage = on_host;
    return view;
  }
  storage = allocate_bytes(element_count(array.shape) * size_of(array.dtype));
  write_array(storage.get(), view);
  return {storage.get(), array.dtype, array.shape, device()};
}

void LoopQueue::read(const float* first, const OutputView& target) {
  if (target.device == device()) return read_array(first, target);
  through_host(target, [&](const OutputView& on_host) { read_array(first, on_host); });
}

std::shared_ptr<LoopQueue> make_loop_queue([[maybe_unused]] Device device, int threads) {
  threads = resolve_threads(threads);
#ifdef WAVEFOLD_WITH_CUDA
  if (device.is_cuda()) return cuda::make_loop_queue(device, threads);
#endif
  return cpu::make_loop_queue(threads);
}

}  // namespace wavefold::engine
