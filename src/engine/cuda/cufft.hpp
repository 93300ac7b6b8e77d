#pragma once

#include <cuda_runtime_api.h>

#include "engine/exact_fft.hpp"
#include "engine/loop.hpp"

namespace wavefold::engine::cuda {

/// One of cuFFT's transforms, on the current GPU. cuFFT is large and most jobs do without it,
/// so it is opened on first use.
class CufftPlan {
 public:
  enum class Kind : std::uint8_t { real_forward, real_inverse, complex64, complex128 };

  CufftPlan(Batch batch, Kind kind, cudaStream_t stream);
  CufftPlan(const CufftPlan&) = delete;
  CufftPlan& operator=(const CufftPlan&) = delete;
  ~CufftPlan() = default;

  [[nodiscard]] std::int64_t work_bytes() const { return work_bytes_; }
  /// In place if both are the same memory; real rows are then padded to the length of complex ones.
  void run(float* volumes, Complex<float>* spectra, void* work_area) const;
  /// A complex one, in place.
  void run(void* values, Sign sign, void* work_area) const;

 private:
  struct Handle {
    int value = 0;
    Handle();
    Handle(const Handle&) = delete;
    Handle& operator=(const Handle&) = delete;
    ~Handle();
  };

  Handle handle_;
  Kind kind_;
  std::int64_t work_bytes_ = 0;
};

}  // namespace wavefold::engine::cuda
