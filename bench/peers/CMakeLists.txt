# Peers that the benchmark loads. FFTW is under the GPL, and is linked nowhere else.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)

find_library(FFTW fftw3f REQUIRED)
find_library(FFTW_THREADS fftw3f_omp REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
add_library(fftw_peer MODULE fftw_peer.cpp)
wavefold_configure(fftw_peer)
target_link_libraries(fftw_peer PRIVATE ${FFTW_THREADS} ${FFTW} OpenMP::OpenMP_CXX)
target_compile_options(fftw_peer PRIVATE -ffinite-math-only -fno-signed-zeros
                       $<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>:-march=x86-64-v3>)

if(WAVEFOLD_WITH_CUDA)
  add_library(cufft_peer MODULE cufft_peer.cu)
  wavefold_configure(cufft_peer)
  target_link_libraries(cufft_peer PRIVATE CUDA::cufft)
endif()
