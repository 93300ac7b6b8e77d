#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <string_view>

namespace wavefold::gpu {

/// Throws a `MemoryError` or `DeviceError` that names `action` unless `status` is success.
void check(cudaError_t status, std::string_view action);

/// Makes a GPU current on this thread, and restores the caller's choice afterwards.
class DeviceScope {
 public:
  explicit DeviceScope(int index);
  ~DeviceScope();
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

 private:
  int previous_ = -1;
};

struct Destroy {
  void operator()(cudaStream_t stream) const { cudaStreamDestroy(stream); }
  void operator()(cudaEvent_t event) const { cudaEventDestroy(event); }
};
using Stream = std::unique_ptr<CUstream_st, Destroy>;
using Event = std::unique_ptr<CUevent_st, Destroy>;

/// A stream on the current GPU that does not wait for the default stream.
Stream make_stream();
Event make_event();

}  // namespace wavefold::gpu
