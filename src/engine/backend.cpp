#include "engine/backend.hpp"

#include "core/elements.hpp"
#include "core/gpu.hpp"
#include "core/memory.hpp"
#include "engine/cpu/cpu_backend.hpp"
#include "engine/cuda/cuda_backend.hpp"
#include "wavefold/error.hpp"

namespace wavefold::engine {
namespace {

std::int64_t bytes_of(const OutputView& view) { return element_count(view.shape) * size_of(DType::float32); }

}  // namespace

void Backend::write(const Volume& target, const ArrayView& source) {
  Array storage;
  write_reachable(target, source.device == device() ? source : view_on_host(source, storage));
}

void Backend::read(const Volume& source, const OutputView& target) {
  if (!target.device.is_cuda() || target.device == device()) return read_reachable(source, target);
  const Array on_host(target.shape);
  read_reachable(source, on_host);
  gpu::copy(target.device.index, target.data, on_host.data(), bytes_of(target));
}

std::future<void> Backend::prepare_output(const OutputView& target) const {
  // The first write to fresh host memory costs more than the download, and the host is idle meanwhile.
  constexpr std::int64_t kWorthAThread = 4 << 20;
  if (!device().is_cuda() || target.device.is_cuda() || bytes_of(target) < kWorthAThread) return {};
  return std::async(std::launch::async, prefault, target.data, bytes_of(target));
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
