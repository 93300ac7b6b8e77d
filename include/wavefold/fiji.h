/* The C interface of libFourierConvolutionCUDALib.so, which Fiji's multi-view deconvolution loads through JNA.
 *
 * Sizes are {nz, ny, nx}, and x is fastest in memory. A convolution is circular, with the kernel's centre at K/2 and
 * no normalisation. Device -1 is the CPU, which also stands in for a GPU that cannot do the job. Any thread may call
 * any function. None throws or exits: a failure goes to stderr and to the calling thread's last error. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* Fiji chose these names. NOLINTBEGIN(readability-identifier-naming) */

/* Writes the result over `image`. On bad arguments or non-finite values it leaves `image` untouched. */
void convolution3DfftCUDAInPlace(float* image, const int* image_size, const float* kernel, const int* kernel_size, int device);

/* Returns the result, to be released with free(), or NULL on failure. */
float* convolution3DfftCUDA(const float* image, const int* image_size, const float* kernel, const int* kernel_size, int device);

/* The same with a kernel of the image's size whose centre is at index 0. */
float* convolution3DfftCUDA_test(const float* image, const int* image_size, const float* kernel, int device);

/* The number of GPUs that can be used; 0 if there is none. The queries below give -1 for any other device. */
int getNumDevicesCUDA(void);
/* Fills 256 bytes: the name, then zeros. */
void getNameDeviceCUDA(int device, char* name);
long long getMemDeviceCUDA(int device);
/* The free bytes, with those that this library holds only as a cache. */
long long getFreeMemDeviceCUDA(int device);
int getCUDAcomputeCapabilityMajorVersion(int device);
int getCUDAcomputeCapabilityMinorVersion(int device);
int selectDeviceWithHighestComputeCapability(void);
/* NOLINTEND(readability-identifier-naming) */

/* The CUDA runtime's version, such as 13000; 0 in a build without CUDA. */
int cuda_version(void);
/* The MiB on a GPU that convolving an array of 1 to 3 axes takes; -1 on failure. */
int gpu_mem_needed_mb(const int* shape, int axes);

/* Why this thread's last call failed; "" if it did not. The text lasts until the thread's next call. */
const char* wavefold_last_error(void);
/* Frees the cached plans and spectra. */
void wavefold_clear_cache(void);
/* The bytes that the cache holds on a device. */
long long wavefold_cached_bytes(int device);

#ifdef __cplusplus
}
#endif
