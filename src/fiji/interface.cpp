#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <set>

#include "wavefold/cached_convolution.hpp"
#include "wavefold/convolve.hpp"
#include "wavefold/error.hpp"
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
const std::vector<DeviceInfo>& gpus() {
  static const auto* usable = [] {
    const std::vector<DeviceInfo> all = devices();
    return new std::vector(all.begin() + 1, all.end());
  }();
  return *usable;
}

const DeviceInfo& gpu_at(int number) {
  if (number >= 0 && number < std::ssize(gpus())) return gpus()[number];
  throw DeviceError(fmt::format(
      "there is no GPU {}: {}", number,
      gpus().empty() ? cuda_unavailable_reason() : fmt::format("this machine has {}", gpus().size())));
}

Device device_at(int number) { return number == -1 ? Device::cpu() : gpu_at(number).device; }

/// Ten times the compute capability.
int capability_of(const DeviceInfo& gpu) { return std::stoi(gpu.code.substr(gpu.code.find('_') + 1)); }

void require_pointer(const void* pointer, std::string_view name) {
  if (pointer == nullptr) throw ArgumentError(fmt::format("{} is a null pointer", name));
}

Shape shape_from(const int* sizes, int axes, std::string_view name) {
  require_pointer(sizes, fmt::format("the size of {}", name));
  Shape shape(sizes, sizes + axes);
  if (std::ranges::min(shape) < 1)
    throw ArgumentError(
        fmt::format("the size of {} is {}, but it must be positive", name, fmt::join(shape, "x")));
  return shape;
}

ArrayView view_from(const float* voxels, const int* sizes, std::string_view name) {
  require_pointer(voxels, name);
  return {voxels, shape_from(sizes, 3, name)};
}

/// With a cached plan if the device has room for one; else in blocks; else on the CPU.
void convolve_somewhere(const ArrayView& image, const ArrayView& kernel, float* result, int number) {
  const OutputView out{.data = result, .shape = image.shape};
  bool writing = false;
  try {
    const Device device = device_at(number);
    try {
      return cached::convolve(device, image, kernel, out, writing);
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
    report_fallback(error, fmt::format("the CPU stands in for GPU {}", number));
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
  const std::int64_t planes = kernel.shape[0];
  const std::int64_t rows = kernel.shape[1];
  const std::int64_t length = kernel.shape[2];
  Array moved(kernel.shape);
  const auto* from = static_cast<const float*>(kernel.data);
  for (std::int64_t row = 0; row < planes * rows; ++row, from += length) {
    const std::int64_t target = (row / rows + planes / 2) % planes * rows + (row + rows / 2) % rows;
    std::rotate_copy(from, from + length - length / 2, from + length, moved.data() + target * length);
  }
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
  return guarded(-1, [] { return static_cast<int>(gpus().size()); });
}

void getNameDeviceCUDA(int device, char* name) {
  guarded(false, [&] {
    constexpr std::size_t kBytes = 256;
    require_pointer(name, "the name's buffer");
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
    const auto bytes = std::llround(free_memory(device_at(device)) + cached::bytes_kept(device_at(device)));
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
    return gpus().empty()
               ? -1
               : static_cast<int>(std::ranges::max_element(gpus(), {}, capability_of) - gpus().begin());
  });
}

int cuda_version() { return cuda_runtime_version(); }

int gpu_mem_needed_mb(const int* shape, int axes) {
  return guarded(-1, [&] {
    if (axes < 1 || axes > 3) throw ArgumentError(fmt::format("an array has 1 to 3 axes, not {}", axes));
    const double bytes = cached::gpu_bytes_needed(shape_from(shape, axes, "the array"));
    return static_cast<int>(std::min<double>(std::ceil(bytes / (1 << 20)), INT_MAX));
  });
}

const char* wavefold_last_error() { return last_error.data(); }

void wavefold_clear_cache() {
  guarded(false, [] {
    cached::clear();
    return true;
  });
}

long long wavefold_cached_bytes(int device) {
  return guarded(-1LL, [&] { return std::llround(cached::bytes_kept(device_at(device))); });
}
