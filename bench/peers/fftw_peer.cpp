// Plain circular Richardson-Lucy on FFTW, with measured plans, huge pages and vectorised, threaded loops.

#include <fftw3.h>
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <memory>

namespace {

template <class T>
std::shared_ptr<T[]> allocate(std::int64_t count) {
  constexpr std::size_t kHugePage = 2 << 20;
  const std::size_t bytes = (count * sizeof(T) / kHugePage + 1) * kHugePage;
  void* memory = std::aligned_alloc(kHugePage, bytes);
  madvise(memory, bytes, MADV_HUGEPAGE);
  return {static_cast<T*>(memory), std::free};
}

template <class Body>
void for_each(std::int64_t count, int threads, const Body& body) {
#pragma omp parallel for simd num_threads(threads)
  for (std::int64_t i = 0; i < count; ++i) body(i);
}

template <class Work>
double seconds_for(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

/// Improves `result`, which holds the start, and writes each iteration's seconds. `psf` has the image's
/// shape, its centre at index 0 and sum 1. FFTW remembers its measurements for later calls.
extern "C" void fftw_richardson_lucy(int nz, int ny, int nx, const float* image, const float* psf,
                                     float* result, int threads, int iterations, double* seconds) {
  const std::int64_t voxels = std::int64_t{nz} * ny * nx;
  const std::int64_t bins = std::int64_t{nz} * ny * (nx / 2 + 1);
  const auto reals = {allocate<float>(voxels), allocate<float>(voxels), allocate<float>(voxels)};
  const auto spectra = {allocate<fftwf_complex>(bins), allocate<fftwf_complex>(bins)};
  float* const data = reals.begin()[0].get();
  float* const estimate = reals.begin()[1].get();
  float* const work = reals.begin()[2].get();
  fftwf_complex* const spectrum = spectra.begin()[0].get();
  fftwf_complex* const transfer = spectra.begin()[1].get();

  fftwf_init_threads();
  fftwf_plan_with_nthreads(threads);
  fftwf_plan forward = fftwf_plan_dft_r2c_3d(nz, ny, nx, work, spectrum, FFTW_MEASURE);
  fftwf_plan inverse = fftwf_plan_dft_c2r_3d(nz, ny, nx, spectrum, work, FFTW_MEASURE);
  std::copy_n(image, voxels, data);
  std::copy_n(result, voxels, estimate);
  for_each(voxels, threads, [=](std::int64_t i) { work[i] = psf[i] / static_cast<float>(voxels); });
  fftwf_execute_dft_r2c(forward, work, transfer);

  const auto filter = [&](float* source, float sign) {
    fftwf_execute_dft_r2c(forward, source, spectrum);
    for_each(bins, threads, [=](std::int64_t i) {
      const float re = spectrum[i][0];
      const float im = spectrum[i][1];
      spectrum[i][0] = re * transfer[i][0] - sign * im * transfer[i][1];
      spectrum[i][1] = im * transfer[i][0] + sign * re * transfer[i][1];
    });
    fftwf_execute(inverse);
  };
  for (int iteration = 0; iteration < iterations; ++iteration) {
    seconds[iteration] = seconds_for([&] {
      filter(estimate, 1);
      for_each(voxels, threads, [=](std::int64_t i) { work[i] = data[i] / std::max(+work[i], 1e-6F); });
      filter(work, -1);
      for_each(voxels, threads,
               [=](std::int64_t i) { estimate[i] = std::max(estimate[i] * work[i], 1e-6F); });
    });
  }
  std::copy_n(estimate, voxels, result);
  fftwf_destroy_plan(forward);
  fftwf_destroy_plan(inverse);
}

/// Bytes per second that the threads read and write while they update 1 GiB in place.
extern "C" double host_bandwidth(int threads) {
  constexpr std::int64_t kCount = 1 << 28;
  const auto memory = allocate<float>(kCount);
  float* const values = memory.get();
  for_each(kCount, threads, [=](std::int64_t i) { values[i] = 1; });
  double best = 1e9;
  for (int round = 0; round < 5; ++round) {
    best = std::min(best,
                    seconds_for([&] { for_each(kCount, threads, [=](std::int64_t i) { values[i] += 1; }); }));
  }
  return 2 * sizeof(float) * kCount / best;
}
