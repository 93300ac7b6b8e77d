#include "engine/cuda/cufft.hpp"

#include <cufft.h>

#include <array>
#include <vector>

#include "core/system.hpp"
#include "core/text.hpp"

namespace wavefold::engine::cuda {
namespace {

class Cufft {
  SharedLibrary library_ = open();

  static SharedLibrary open() {
    const auto name = formatted("libcufft.so.{}", CUFFT_VER_MAJOR);
    SharedLibrary library(name);
    if (!library) library = SharedLibrary(formatted("{}/{}", WAVEFOLD_CUDA_LIBRARY_DIR, name));
    if (library) return library;
    throw DeviceError(
        formatted("this job needs cuFFT on a GPU, but {} cannot be loaded ({}); install the CUDA toolkit, or "
                  "pip install 'wavefold[cuda]'",
                  name, library.problem()));
  }
  template <class Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(library_.find(name));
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
  decltype(cufftExecC2C)* complex64 = find<decltype(cufftExecC2C)>("cufftExecC2C");
  decltype(cufftExecZ2Z)* complex128 = find<decltype(cufftExecZ2Z)>("cufftExecZ2Z");
};

const Cufft& cufft() {
  static const Cufft functions;
  return functions;
}

void check_cufft(cufftResult status, std::string_view action) {
  if (status == CUFFT_ALLOC_FAILED)
    throw MemoryError(formatted("cuFFT has too little GPU memory to {}", action));
  if (status != CUFFT_SUCCESS)
    throw DeviceError(formatted("cuFFT cannot {} (its error {})", action, static_cast<int>(status)));
}

}  // namespace

CufftPlan::Handle::Handle() { check_cufft(cufft().create(&value), "start"); }

CufftPlan::Handle::~Handle() { cufft().destroy(value); }  // NOLINT(bugprone-exception-escape): it is loaded

CufftPlan::CufftPlan(Batch batch, Kind kind, cudaStream_t stream) : kind_(kind) {
  constexpr std::array kTypes{CUFFT_R2C, CUFFT_C2R, CUFFT_C2C, CUFFT_Z2Z};
  std::vector<long long> sizes{batch.extent.z, batch.extent.y};
  std::erase(sizes, 1);
  sizes.push_back(batch.extent.x);
  std::size_t work_bytes = 0;
  check_cufft(cufft().set_auto_allocation(handle_.value, 0), "plan");
  check_cufft(
      cufft().make_plan(handle_.value, static_cast<int>(sizes.size()), sizes.data(), nullptr, 1, 0, nullptr,
                        1, 0, kTypes.at(static_cast<std::size_t>(kind)), batch.items, &work_bytes),
      "plan");
  check_cufft(cufft().set_stream(handle_.value, stream), "plan");
  work_bytes_ = static_cast<std::int64_t>(work_bytes);
}

void CufftPlan::run(float* volumes, Complex<float>* spectra, void* work_area) const {
  auto* bins = reinterpret_cast<cufftComplex*>(spectra);
  check_cufft(cufft().set_work_area(handle_.value, work_area), "transform");
  check_cufft(kind_ == Kind::real_inverse ? cufft().inverse(handle_.value, bins, volumes)
                                          : cufft().forward(handle_.value, volumes, bins),
              "transform");
}

void CufftPlan::run(void* values, Sign sign, void* work_area) const {
  const int direction = sign == Sign::forward ? CUFFT_FORWARD : CUFFT_INVERSE;
  auto* narrow = static_cast<cufftComplex*>(values);
  auto* wide = static_cast<cufftDoubleComplex*>(values);
  check_cufft(cufft().set_work_area(handle_.value, work_area), "transform");
  check_cufft(kind_ == Kind::complex64 ? cufft().complex64(handle_.value, narrow, narrow, direction)
                                       : cufft().complex128(handle_.value, wide, wide, direction),
              "transform");
}

}  // namespace wavefold::engine::cuda
