#include <algorithm>
#include <climits>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <set>

#include "core/gpu.hpp"
#include "core/memory.hpp"
#include "core/text.hpp"
#include "deconvolution/checks.hpp"
#include "fiji/plan_cache.hpp"
#include "wavefold/fiji.h"

namespace wavefold::fiji {
namespace {

thread_local std::array<char, 512> last_error{};

/// Runs `work`, and turns anything that it throws into the last error and the value `failed`.
template <class Result, class Work>
Result guarded(Result failed, const Work& work) noexcept {
  const auto record = [](const char* message) {
    std::snprintf(last_error.data(), last_error.size(), "%s", message);
    std::fprintf(stderr, "wavefold: %s\n", message);
  };
  last_error[0] = '\0';
  try {
    return work();
  } catch (const std::exception& error) {
    record(error.what());
  } catch (...) {
    record("an unknown failure");
  }
  return failed;
}

/// Fiji makes thousands of calls, so each kind of fallback is reported once.
void report_fallback(const Error& error, const std::string& remedy) {
  static std::mutex mutex;
  static auto* reported = new std::set<std::string>;
  const std::scoped_lock lock(mutex);
  if (reported->insert(remedy).second)
    std::fprintf(stderr, "wavefold: %s; %s\n", error.what(), remedy.c_str());
}

/// Fiji numbers the usable GPUs from 0.
const DeviceInfo& gpu_at(int number) {
  const auto& [usable, problem] = gpu::survey();
  if (number >= 0 && number < std::ssize(usable)) return usable[number];
  throw DeviceError(concat("there is no GPU ", number, ": ",
                           problem.empty() ? concat("this machine has ", usable.size()) : problem));
}

Device device_at(int number) { return number == -1 ? Device::cpu() : gpu_at(number).device; }

/// Ten times the compute capability.
int capability_of(const DeviceInfo& gpu) { return std::stoi(gpu.code.substr(gpu.code.find('_') + 1)); }

Shape shape_from(const int* sizes, int axes, std::string_view name) {
  require(sizes != nullptr, "the size of ", name, " is a null pointer");
  Shape shape(sizes, sizes + axes);
  require(std::ranges::min(shape) > 0, "the size of ", name, " is ", shape_text(shape),
          ", but it must be positive");
  return shape;
}

ArrayView view_from(const float* voxels, const int* sizes, std::string_view name) {
  require(voxels != nullptr, name, " is a null pointer");
  return {voxels, shape_from(sizes, 3, name)};
}

/// With a cached plan if the device has room for one; else in blocks; else on the CPU.
void convolve_somewhere(const ArrayView& image, const ArrayView& kernel, float* result, int number) {
  const OutputView out{.data = result, .shape = image.shape};
  bool writing = false;
  try {
    const Device device = device_at(number);
    try {
      return PlanCache::of(device).convolve(image, kernel, out, writing);
    } catch (const MemoryError& error) {
      if (writing) throw;
      report_fallback(error, "working in smaller blocks on " + device.name());
    }
    const Array whole = convolve(image, kernel, {.boundary = Boundary::circular}, {.device = device});
    std::copy_n(whole.data(), whole.size(), result);
  } catch (const ArgumentError&) {
    throw;
  } catch (const Error& error) {
    if (number == -1 || (writing && result == image.data)) throw;
    report_fallback(error, concat("the CPU stands in for GPU ", number));
    convolve_somewhere(image, kernel, result, -1);
  }
}

float* convolve_into_new(const ArrayView& image, const ArrayView& kernel, int number) {
  std::unique_ptr<float, void (*)(void*)> result(
      static_cast<float*>(std::malloc(sizeof(float) * element_count(image.shape))), std::free);
  if (!result) throw MemoryError("cannot allocate the result");
  convolve_somewhere(image, kernel, result.get(), number);
  return result.release();
}

/// A periodic kernel with its centre moved from index 0 to K/2.
Array centered(const ArrayView& kernel) {
  const engine::Extent size = engine::extent_of(kernel.shape);
  Array moved(kernel.shape);
  const auto* from = static_cast<const float*>(kernel.data);
  deconvolution::for_each_index({size.z, size.y, 1}, [&](int z, int y, int /*x*/) {
    const std::int64_t row = std::int64_t{(z + size.z / 2) % size.z} * size.y + (y + size.y / 2) % size.y;
    std::rotate_copy(from, from + size.x - size.x / 2, from + size.x, moved.data() + row * size.x);
    from += size.x;
  });
  return moved;
}

}  // namespace
}  // namespace wavefold::fiji

using namespace wavefold;
using namespace wavefold::fiji;

void convolution3DfftCUDAInPlace(float* image, const int* image_size, const float* kernel,
                                 const int* kernel_size, int device) {
  guarded(false, [&] {
    convolve_somewhere(view_from(image, image_size, "the image"),
                       view_from(kernel, kernel_size, "the kernel"), image, device);
    return true;
  });
}

float* convolution3DfftCUDA(const float* image, const int* image_size, const float* kernel,
                            const int* kernel_size, int device) {
  return guarded<float*>(nullptr, [&] {
    return convolve_into_new(view_from(image, image_size, "the image"),
                             view_from(kernel, kernel_size, "the kernel"), device);
  });
}

float* convolution3DfftCUDA_test(const float* image, const int* image_size, const float* kernel, int device) {
  return guarded<float*>(nullptr, [&] {
    const ArrayView voxels = view_from(image, image_size, "the image");
    return convolve_into_new(voxels, centered(view_from(kernel, image_size, "the kernel")), device);
  });
}

int getNumDevicesCUDA() {
  return guarded(-1, [] { return static_cast<int>(gpu::survey().usable.size()); });
}

void getNameDeviceCUDA(int device, char* name) {
  guarded(false, [&] {
    constexpr std::size_t kBytes = 256;
    require(name != nullptr, "the name's buffer is a null pointer");
    std::fill_n(name, kBytes, '\0');
    (device == -1 ? devices().front() : gpu_at(device)).model.copy(name, kBytes - 1);
    return true;
  });
}

long long getMemDeviceCUDA(int device) {
  return guarded(-1LL, [&] { return (device == -1 ? devices().front() : gpu_at(device)).memory; });
}

long long getFreeMemDeviceCUDA(int device) {
  return guarded(-1LL, [&] {
    const auto bytes =
        std::llround(free_memory(device_at(device)) + PlanCache::of(device_at(device)).bytes());
    return std::min(bytes, getMemDeviceCUDA(device));
  });
}

int getCUDAcomputeCapabilityMajorVersion(int device) {
  return guarded(-1, [&] { return capability_of(gpu_at(device)) / 10; });
}

int getCUDAcomputeCapabilityMinorVersion(int device) {
  return guarded(-1, [&] { return capability_of(gpu_at(device)) % 10; });
}

int selectDeviceWithHighestComputeCapability() {
  return guarded(-1, [] {
    const auto& gpus = gpu::survey().usable;
    return gpus.empty() ? -1
                        : static_cast<int>(std::ranges::max_element(gpus, {}, capability_of) - gpus.begin());
  });
}

int cuda_version() { return gpu::runtime_version(); }

int gpu_mem_needed_mb(const int* shape, int axes) {
  return guarded(-1, [&] {
    require(axes >= 1 && axes <= 3, "an array has 1 to 3 axes, not ", axes);
    const deconvolution::ConvolutionJob job{
        .name = {}, .shape = shape_from(shape, axes, "the array"), .boundary = Boundary::circular};
    const engine::Extent size = deconvolution::checked_extent(job.shape, "the array");
    const blocks::BlockSizes sizes{.core = size, .window = size, .grid = job.cutting({1, 1, 1}).whole_grid};
    const double bytes = footprint(Device::cuda(), 1, sizes.grid, job.needs(sizes, {1, 1, 1}, 1));
    return static_cast<int>(std::min<double>(std::ceil(bytes / (1 << 20)), INT_MAX));
  });
}

const char* wavefold_last_error() { return last_error.data(); }

void wavefold_clear_cache() {
  guarded(false, [] {
    PlanCache::clear_all();
    return true;
  });
}

long long wavefold_cached_bytes(int device) {
  return guarded(-1LL, [&] { return std::llround(PlanCache::of(device_at(device)).bytes()); });
}
