// Any grid, through cuFFT's in-place real transforms with a kernel of ours between them.

#include <algorithm>

#include "engine/cuda/cufft.hpp"
#include "engine/cuda/gpu_backend.hpp"
#include "engine/cuda/utility_kernels.hpp"

namespace wavefold::engine::cuda {
namespace {

using gpu::DeviceScope;

class CufftBackend final : public GpuBackend {
 public:
  CufftBackend(Device device, int threads, Extent grid, const Needs& needs)
      : GpuBackend(device, threads, needs), grid_(grid) {
    const auto bytes = static_cast<double>(spectrum_bytes_);
    require_room(needs, bytes, bytes);  // planning a hopeless job could take long
    const auto work_of = [&](CufftPlan::Kind kind) { return queue().plan_for({1, grid}, kind).work_bytes(); };
    const auto work_bytes =
        std::max(work_of(CufftPlan::Kind::real_forward), work_of(CufftPlan::Kind::real_inverse));
    require_room(needs, bytes, bytes + static_cast<double>(work_bytes));
    spectrum_ = allocate_kept(spectrum_bytes_);
    queue().reserve_work_area(work_bytes);
  }

  void begin(AnyStep step, Extent region) override { apply(step, region, false, Then::transform); }

  void filter(const TransferFunction& transfer, Direction direction, AnyStep step, Extent region,
              Then then) override {
    const DeviceScope scope(device().index);
    multiply_spectra(as<Value>(), static_cast<const Value*>(transfer.memory.get()), bins_, direction,
                     1 / static_cast<float>(voxel_count(grid_)), queue().stream());
    queue().inverse({1, grid_}, as<Value>(), as<float>());
    apply(step, region, true, then);
  }

  TransferFunction capture_transfer() override {
    queue().wait();
    return {std::exchange(spectrum_, allocate_kept(spectrum_bytes_))};
  }

  [[nodiscard]] std::string_view path() const override { return "cufft"; }

 private:
  template <class T>
  [[nodiscard]] T* as() const {
    return static_cast<T*>(spectrum_.get());
  }

  void apply(AnyStep step, Extent region, bool filtered, Then then) {
    const bool transforms = then == Then::transform;
    launch_map(step, {.region = region,
                      .extent = transforms ? grid_ : region,
                      .values = as<float>(),
                      .rows = grid_.y,
                      .pitch = 2 * columns_,
                      .reads_values = filtered,
                      .writes_values = transforms});
    if (transforms) queue().forward({1, grid_}, as<float>(), as<Value>());
  }

  Extent grid_;
  int columns_ = grid_.x / 2 + 1;
  std::int64_t bins_ = voxel_count({grid_.z, grid_.y, columns_});
  std::int64_t spectrum_bytes_ = bins_ * std::int64_t{sizeof(Value)};
  std::shared_ptr<void> spectrum_;
};

}  // namespace

std::unique_ptr<Backend> make_cufft_backend(Device device, int threads, Extent grid, const Needs& needs) {
  return std::make_unique<CufftBackend>(device, threads, grid, needs);
}

}  // namespace wavefold::engine::cuda
