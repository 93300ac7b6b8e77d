#include "engine/queue.hpp"

#include "core/elements.hpp"
#ifdef WAVEFOLD_WITH_CUDA
#include "engine/cuda/gpu_queue.hpp"
#endif

namespace wavefold::engine {

const float* Resident::floats() const {
  const Extent size = extent_of(view.shape);
  const auto steps_by = [](int length, std::int64_t stride, std::int64_t wanted) {
    return length == 1 || stride == wanted;
  };
  const bool is_plain =
      view.dtype == DType::float32 && reinterpret_cast<std::uintptr_t>(view.data) % 16 == 0 &&
      steps_by(size.x, elements.strides.x, 1) && steps_by(size.y, elements.strides.y, size.x) &&
      steps_by(size.z, elements.strides.z, std::int64_t{size.y} * size.x);
  return is_plain ? static_cast<const float*>(view.data) : nullptr;
}

ArrayView Queue::reach(const ArrayView& array, std::shared_ptr<void>& storage) {
  if (array.device == device()) return array;
  const auto on_host = std::make_shared<Array>();
  ArrayView view = view_on_host(array, *on_host);
  if (!device().is_cuda()) {
    storage = on_host;
    return view;
  }
  storage = allocate_bytes(element_count(array.shape) * size_of(array.dtype));
  wait();  // earlier work may have used that memory
  write(storage.get(), view);
  return {storage.get(), array.dtype, array.shape, device()};
}

Resident Queue::bring(const ArrayView& array) {
  Resident resident;
  resident.view = reach(array, resident.storage);
  std::array<std::int64_t, 3> strides{};
  std::ranges::copy_backward(resident.view.strides, strides.end());
  const int parts = is_complex(array.dtype) ? 2 : 1;
  resident.elements = {
      resident.view.data, array.dtype, {parts * strides[0], parts * strides[1], parts * strides[2]}};
  return resident;
}

void Queue::read(const float* first, const OutputView& target) {
  if (target.device == device()) return read_array(first, target);
  through_host(target, [&](const OutputView& on_host) { read_array(first, on_host); });
}

void* Buffer::reserve_bytes(std::int64_t bytes) {
  if (bytes > bytes_) {
    memory_.reset();
    bytes_ = 0;
    queue_->wait();  // so that no work uses the new memory, and `write` may
    memory_ = queue_->allocate<std::byte>(bytes + kPlaneSlack * std::int64_t{sizeof(float)});
    bytes_ = bytes;
  }
  return memory_.get();
}

std::shared_ptr<Queue> make_queue([[maybe_unused]] Device device, int threads, double workspace_bytes) {
  threads = resolve_threads(threads);
#ifdef WAVEFOLD_WITH_CUDA
  if (device.is_cuda()) return cuda::GpuQueue::borrow(device, threads, workspace_bytes);
#endif
  return cpu::make_queue(threads, workspace_bytes);
}

}  // namespace wavefold::engine
