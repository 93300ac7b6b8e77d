#pragma once

#include <cuda_runtime_api.h>

#include "engine/loop.hpp"

namespace wavefold::engine::cuda {

/// One direction of cuFFT's real transform, on the current GPU. cuFFT is large and most jobs do without it,
/// so it is opened on first use.
class CufftPlan {
 public:
  CufftPlan(Batch batch, bool inverse, cudaStream_t stream);
  CufftPlan(const CufftPlan&) = delete;
  CufftPlan& operator=(const CufftPlan&) = delete;
  ~CufftPlan() = default;

  [[nodiscard]] std::int64_t work_bytes() const { return work_bytes_; }
  /// In place if both are the same memory; real rows are then padded to the length of complex ones.
  void run(float* volumes, Complex<float>* spectra, void* work_area) const;

 private:
  struct Handle {
    int value = 0;
    Handle();
    Handle(const Handle&) = delete;
    Handle& operator=(const Handle&) = delete;
    ~Handle();
  };

  Handle handle_;
  bool inverse_;
  std::int64_t work_bytes_ = 0;
};

}  // namespace wavefold::engine::cuda
