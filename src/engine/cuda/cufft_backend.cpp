// Any grid, through cuFFT's in-place real transforms with a kernel of ours between them.

#include <cufft.h>
#include <dlfcn.h>

#include <vector>

#include "core/memory.hpp"
#include "core/text.hpp"
#include "engine/cuda/gpu_backend.hpp"
#include "engine/cuda/utility_kernels.hpp"

namespace wavefold::engine::cuda {
namespace {

using gpu::DeviceScope;

/// cuFFT is large and most jobs do without it, so it is opened on first use.
class Cufft {
  void* library_ = open();

  static void* open() {
    const auto name = concat("libcufft.so.", CUFFT_VER_MAJOR);
    for (const auto& path : {name, concat(WAVEFOLD_CUDA_LIBRARY_DIR, "/", name)}) {
      if (void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) return library;
    }
    throw DeviceError(
        concat("this shape needs cuFFT on a GPU, but ", name, " cannot be loaded: ", dlerror()));
  }
  template <class Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(dlsym(library_, name));
  }

 public:
  decltype(cufftCreate)* create = find<decltype(cufftCreate)>("cufftCreate");
  decltype(cufftDestroy)* destroy = find<decltype(cufftDestroy)>("cufftDestroy");
  decltype(cufftSetAutoAllocation)* set_auto_allocation =
      find<decltype(cufftSetAutoAllocation)>("cufftSetAutoAllocation");
  decltype(cufftMakePlanMany64)* make_plan = find<decltype(cufftMakePlanMany64)>("cufftMakePlanMany64");
  decltype(cufftSetWorkArea)* set_work_area = find<decltype(cufftSetWorkArea)>("cufftSetWorkArea");
  decltype(cufftSetStream)* set_stream = find<decltype(cufftSetStream)>("cufftSetStream");
  decltype(cufftExecR2C)* forward = find<decltype(cufftExecR2C)>("cufftExecR2C");
  decltype(cufftExecC2R)* inverse = find<decltype(cufftExecC2R)>("cufftExecC2R");
};

const Cufft& cufft() {
  static const Cufft functions;
  return functions;
}

void check(cufftResult status, std::string_view action) {
  if (status == CUFFT_ALLOC_FAILED) throw MemoryError(concat("cuFFT has too little GPU memory to ", action));
  if (status != CUFFT_SUCCESS)
    throw DeviceError(concat("cuFFT cannot ", action, " (its error ", status, ")"));
}

class Plan {
 public:
  Plan() { check(cufft().create(&handle_), "start"); }
  ~Plan() { destroy_(handle_); }
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  /// Returns the bytes of work area that it needs.
  std::int64_t make(Extent grid, cufftType type, cudaStream_t stream) const {
    std::vector<long long> sizes{grid.z, grid.y};
    std::erase(sizes, 1);
    sizes.push_back(grid.x);
    std::size_t work_bytes = 0;
    check(cufft().set_auto_allocation(handle_, 0), "plan");
    check(cufft().make_plan(handle_, static_cast<int>(sizes.size()), sizes.data(), nullptr, 1, 0, nullptr, 1,
                            0, type, 1, &work_bytes),
          "plan");
    check(cufft().set_stream(handle_, stream), "plan");
    return static_cast<std::int64_t>(work_bytes);
  }
  operator cufftHandle() const { return handle_; }

 private:
  cufftHandle handle_ = 0;
  decltype(cufftDestroy)* destroy_ = cufft().destroy;
};

class CufftBackend final : public GpuBackend {
 public:
  CufftBackend(Device device, int threads, Extent grid, const Needs& needs)
      : GpuBackend(device, threads, needs), grid_(grid) {
    const auto bytes = static_cast<double>(spectrum_bytes_);
    require_room(needs, bytes, bytes);  // planning a hopeless job could take long
    const auto work_bytes =
        std::max(forward_.make(grid, CUFFT_R2C, stream()), inverse_.make(grid, CUFFT_C2R, stream()));
    require_room(needs, bytes, bytes + static_cast<double>(work_bytes));
    spectrum_ = allocate(device, spectrum_bytes_);
    work_area_ = allocate(device, work_bytes);
    check(cufft().set_work_area(forward_, work_area_.get()), "plan");
    check(cufft().set_work_area(inverse_, work_area_.get()), "plan");
  }

  void begin(AnyStep step, Extent region) override {
    const DeviceScope scope(device().index);
    apply(step, region, false, Then::transform);
  }

  void filter(const TransferFunction& transfer, Direction direction, AnyStep step, Extent region,
              Then then) override {
    const DeviceScope scope(device().index);
    multiply_spectra(as<Value>(), static_cast<const Value*>(transfer.memory.get()), bins_, direction,
                     1 / static_cast<float>(voxel_count(grid_)), stream());
    check(cufft().inverse(inverse_, as<cufftComplex>(), as<float>()), "transform");
    apply(step, region, true, then);
  }

  TransferFunction capture_transfer() override {
    const DeviceScope scope(device().index);
    synchronize();
    return {std::exchange(spectrum_, allocate(device(), spectrum_bytes_))};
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
    if (transforms) check(cufft().forward(forward_, as<float>(), as<cufftComplex>()), "transform");
  }

  Extent grid_;
  int columns_ = grid_.x / 2 + 1;
  std::int64_t bins_ = voxel_count({grid_.z, grid_.y, columns_});
  std::int64_t spectrum_bytes_ = bins_ * std::int64_t{sizeof(Value)};
  Plan forward_;
  Plan inverse_;
  std::shared_ptr<void> spectrum_;
  std::shared_ptr<void> work_area_;
};

}  // namespace

std::unique_ptr<Backend> make_cufft_backend(Device device, int threads, Extent grid, const Needs& needs) {
  return std::make_unique<CufftBackend>(device, threads, grid, needs);
}

}  // namespace wavefold::engine::cuda
