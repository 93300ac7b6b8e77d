#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "wavefold/array.hpp"
#include "wavefold/device.hpp"

namespace wavefold {

/// What lies outside the image.
enum class Boundary : std::uint8_t {
  mirror,    ///< c b | a b c: the edge is not repeated.
  circular,  ///< The image repeats.
  zero,      ///< Convolution only.
  one,       ///< Convolution only.
  free,      ///< Deconvolution only: unknown, and estimated with the rest.
};

/// What a plan has chosen.
struct PlanInfo {
  Device device;
  std::string path;  ///< "avx512", "avx2" or "baseline" on the CPU; "fused" or "cufft" on a GPU.
  Shape padded_shape;
};

struct ConvolveOptions {
  Boundary boundary = Boundary::mirror;
};

/// Convolves images of one shape with one kernel: out[i] = sum over j of kernel[j] image[i + K/2 - j].
/// The kernel is not normalised. Calls on one plan from several threads take turns.
class Convolver {
 public:
  /// Images have 1 to 3 axes, and the kernel as many.
  Convolver(const Shape& shape, const ArrayView& kernel, const ConvolveOptions& options = {},
            const Execution& execution = {});
  Convolver(Convolver&&) noexcept;
  Convolver& operator=(Convolver&&) noexcept;
  ~Convolver();

  /// `out` may be the image's own memory.
  void run(const ArrayView& image, const OutputView& out);
  [[nodiscard]] const PlanInfo& info() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// One convolution. The result is float32, in the memory of the device that holds `image`.
Array convolve(const ArrayView& image, const ArrayView& kernel, const ConvolveOptions& options = {},
               const Execution& execution = {});

}  // namespace wavefold
