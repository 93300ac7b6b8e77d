// Plain circular Richardson-Lucy on cuFFT, with pointwise kernels that move 16 bytes per thread.

#include <cuda_runtime.h>
#include <cufft.h>

#include <cstdint>

namespace {

constexpr int kThreads = 256;

struct Multiply {
  float sign;
  __device__ float4 operator()(float4 a, float4 b) const {
    return {a.x * b.x - sign * a.y * b.y, a.y * b.x + sign * a.x * b.y, a.z * b.z - sign * a.w * b.w,
            a.w * b.z + sign * a.z * b.w};
  }
};

struct Ratio {
  __device__ static float one(float model, float data) { return __fdividef(data, fmaxf(model, 1e-6F)); }
  __device__ float4 operator()(float4 a, float4 b) const {
    return {one(a.x, b.x), one(a.y, b.y), one(a.z, b.z), one(a.w, b.w)};
  }
};

struct Update {
  __device__ static float one(float estimate, float factor) { return fmaxf(estimate * factor, 1e-6F); }
  __device__ float4 operator()(float4 a, float4 b) const {
    return {one(a.x, b.x), one(a.y, b.y), one(a.z, b.z), one(a.w, b.w)};
  }
};

template <class Operation>
__global__ void combine_kernel(float4* __restrict__ target, const float4* __restrict__ other,
                               std::int64_t count, Operation operation) {
  const std::int64_t i = std::int64_t{blockIdx.x} * kThreads + threadIdx.x;
  if (i < count) target[i] = operation(target[i], other[i]);
}

template <class Operation>
void combine(void* target, const void* other, std::int64_t floats, Operation operation) {
  combine_kernel<<<(floats / 4 + kThreads - 1) / kThreads, kThreads>>>(
      static_cast<float4*>(target), static_cast<const float4*>(other), floats / 4, operation);
}

}  // namespace

/// Improves `estimate` and writes each iteration's seconds; returns 0 on success. All arrays but `seconds`
/// are on the GPU. `transfer` is the PSF's half spectrum over the voxel count. ny is a multiple of 4.
extern "C" int cufft_richardson_lucy(int nz, int ny, int nx, const float* image, const cufftComplex* transfer,
                                     float* estimate, float* work, cufftComplex* spectrum, int iterations,
                                     double* seconds) {
  const std::int64_t voxels = std::int64_t{nz} * ny * nx;
  const std::int64_t bins = std::int64_t{nz} * ny * (nx / 2 + 1);
  cufftHandle forward = 0;
  cufftHandle inverse = 0;
  int failed = cufftPlan3d(&forward, nz, ny, nx, CUFFT_R2C) | cufftPlan3d(&inverse, nz, ny, nx, CUFFT_C2R);
  cudaEvent_t start = nullptr;
  cudaEvent_t end = nullptr;
  cudaEventCreate(&start);
  cudaEventCreate(&end);
  const auto filter = [&](float* source, float sign) {
    failed |= cufftExecR2C(forward, source, spectrum);
    combine(spectrum, transfer, 2 * bins, Multiply{sign});
    failed |= cufftExecC2R(inverse, spectrum, work);
  };
  for (int iteration = 0; iteration < iterations && failed == 0; ++iteration) {
    cudaEventRecord(start);
    filter(estimate, 1);
    combine(work, image, voxels, Ratio{});
    filter(work, -1);
    combine(estimate, work, voxels, Update{});
    cudaEventRecord(end);
    cudaEventSynchronize(end);
    float milliseconds = 0;
    cudaEventElapsedTime(&milliseconds, start, end);
    seconds[iteration] = milliseconds / 1e3;
  }
  cudaEventDestroy(start);
  cudaEventDestroy(end);
  cufftDestroy(forward);
  cufftDestroy(inverse);
  return failed | cudaGetLastError();
}
