#include "core/gpu.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include "core/cuda_support.hpp"
#include "core/numbers.hpp"
#include "core/system.hpp"
#include "core/text.hpp"

namespace wavefold::gpu {
namespace {

// The compute capabilities (times ten) that the kernels are built for, as machine code and as PTX.
constexpr std::initializer_list<int> kMachineCode{WAVEFOLD_CUDA_REAL};
constexpr std::initializer_list<int> kPortableCode{WAVEFOLD_CUDA_VIRTUAL};

std::atomic<bool> inherited_by_fork = false;

bool has_kernels_for(int capability) {
  return std::ranges::any_of(kPortableCode, [&](int built) { return built <= capability; }) ||
         std::ranges::any_of(kMachineCode,
                             [&](int built) { return built / 10 == capability / 10 && built <= capability; });
}

std::string version_text(int version) { return formatted("{}.{}", version / 1000, version % 1000 / 10); }

Survey take_survey() {
  Survey found;
  int driver = 0;
  int count = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) {
    found.problem = "no NVIDIA driver is installed";
  } else if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    found.has_unusable = status != cudaErrorNoDevice && status != cudaErrorStubLibrary;
    found.problem = driver / 1000 < CUDART_VERSION / 1000
                        ? formatted(
                              "the NVIDIA driver is for CUDA {}, but this build needs one for CUDA {}; "
                              "update the driver, or build with the older toolkit",
                              version_text(driver), version_text(CUDART_VERSION))
                        : cudaGetErrorString(status);
    if (status == cudaErrorInitializationError) {  // as when the parent used CUDA through another library
      found.problem += "; CUDA cannot be used after fork, so start processes with spawn";
    }
    count = 0;
  }
  for (int index = 0; index < count; ++index) {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, index), "query a GPU");
    const int capability = 10 * properties.major + properties.minor;
    found.shared_bytes.push_back(static_cast<int>(properties.sharedMemPerBlockOptin));
    if (has_kernels_for(capability)) {
      found.usable.push_back({.device = Device::cuda(index),
                              .model = properties.name,
                              .code = formatted("sm_{}", capability),
                              .processors = properties.multiProcessorCount,
                              .memory = static_cast<std::int64_t>(properties.totalGlobalMem)});
    } else {
      found.has_unusable = true;
      found.problem = formatted("this build has no kernels for the {}; rebuild with CUDAARCHS={}",
                                properties.name, capability);
    }
  }
  if (count > 0) on_fork_in_child([] { inherited_by_fork = true; });
  return found;
}

}  // namespace

const Survey& survey() {
  static const Survey found = take_survey();
  if (inherited_by_fork) {
    throw DeviceError(
        "CUDA cannot be used after fork; start processes with spawn, or use the device \"cpu\"");
  }
  return found;
}

void check(cudaError_t status, std::string_view action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // clears the error, so that the next call can succeed
  const auto message = formatted("cannot {}: {}", action, cudaGetErrorString(status));
  if (status == cudaErrorMemoryAllocation) throw MemoryError(message);
  throw DeviceError(message);
}

DeviceScope::DeviceScope(int index) {
  int current = 0;
  check(cudaGetDevice(&current), "start CUDA");
  check(cudaSetDevice(index), "select the GPU");
  if (current != index) previous_ = current;
}

DeviceScope::~DeviceScope() {
  if (previous_ >= 0) cudaSetDevice(previous_);
}

Stream make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a CUDA stream");
  return Stream(stream);
}

Event make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create a CUDA event");
  return Event(event);
}

int shared_memory(Device device) {
  const int own = survey().shared_bytes.at(device.index);
  const char* cap = std::getenv("WAVEFOLD_SHARED_KIB");
  if (cap == nullptr || *cap == '\0') return own;
  const double kibibytes = number_in(cap).value_or(0);
  require(kibibytes >= 64, "WAVEFOLD_SHARED_KIB must be a number from 64 on, not \"{}\"", cap);
  return static_cast<int>(std::min<double>(own, 1024 * kibibytes));
}

int runtime_version() { return CUDART_VERSION; }

std::int64_t free_memory(int index) {
  const DeviceScope scope(index);
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "query the GPU's memory");
  return static_cast<std::int64_t>(free) + idle_memory.load()->bytes(index);
}

std::shared_ptr<void> allocate(int index, std::int64_t bytes) {
  const DeviceScope scope(index);
  void* memory = nullptr;
  cudaError_t status = cudaMalloc(&memory, bytes);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    idle_memory.load()->release(index);
    status = cudaMalloc(&memory, bytes);
  }
  check(status, formatted("allocate {} on cuda:{}", bytes_text(static_cast<double>(bytes)), index));
  return {memory, cudaFree};
}

void copy(int index, void* to, const void* from, std::int64_t bytes) {
  const DeviceScope scope(index);
  check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault), "copy to or from the GPU");
  check(cudaStreamSynchronize(nullptr), "copy to or from the GPU");  // pageable uploads return early
}

}  // namespace wavefold::gpu
