#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "wavefold/array.hpp"
#include "wavefold/blocks.hpp"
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

inline constexpr Choices<Boundary, 4> kConvolutionBoundaries{{{{"mirror", Boundary::mirror},
                                                               {"circular", Boundary::circular},
                                                               {"zero", Boundary::zero},
                                                               {"one", Boundary::one}}}};

/// What a plan has chosen.
struct PlanInfo {
  Device device;       ///< The first GPU among the workers, or else the CPU.
  std::string path;    ///< "avx512", "avx2" or "baseline" on the CPU; "fused" or "cufft" on a GPU.
  Shape padded_shape;  ///< The periodic grid of the whole volume, or of one block or tile.
  std::vector<Device> workers{};
  std::int64_t blocks = 1;
  Shape block{};    ///< The largest window; empty if the volume is not cut.
  Shape overlap{};  ///< Of independent tiles, whose result is approximate; else empty.
};

struct ConvolveOptions {
  Boundary boundary = Boundary::mirror;
};

void declare(OptionTable& table, ConvolveOptions& options);

/// Convolves images of one shape with one kernel: out[i] = sum over j of kernel[j] image[i + K/2 - j].
/// The kernel is not normalised. It works in blocks, with the same result, if there are several workers or
/// the image does not fit. Calls on one plan from several threads take turns.
class Convolver {
 public:
  /// Images have 1 to 3 axes, and the kernel as many.
  Convolver(const Shape& shape, const ArrayView& kernel, const ConvolveOptions& options = {},
            const Execution& execution = {});
  Convolver(Convolver&&) noexcept;
  Convolver& operator=(Convolver&&) noexcept;
  ~Convolver();

  /// `out` may be the image's own memory; blocks then need a copy of the image.
  void run(const ArrayView& image, const OutputView& out, const ProgressCallback& progress = {});
  [[nodiscard]] const PlanInfo& info() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// One convolution. The result is float32, in the memory of the device that holds `image`.
Array convolve(const ArrayView& image, const ArrayView& kernel, const ConvolveOptions& options = {},
               const Execution& execution = {}, const ProgressCallback& progress = {});

/// Convolves a volume of any size, of which only a few blocks are in memory at a time.
PlanInfo convolve(const Source& image, const Sink& out, const ArrayView& kernel,
                  const ConvolveOptions& options = {}, const Execution& execution = {},
                  const ProgressCallback& progress = {});

/// Convolves single blocks on one device, for a program that runs its own passes.
class BlockConvolver {
 public:
  /// `grid` must have been made for the kernel's shape. Of `execution`, the device and the threads count.
  BlockConvolver(const BlockGrid& grid, const ArrayView& kernel, const ConvolveOptions& options = {},
                 const Execution& execution = {});

  /// Reads the window of block `index` from `image` and writes its core to `out`: two different host arrays
  /// of the whole volume.
  void run(std::int64_t index, const ArrayView& image, const OutputView& out) const;
  /// The same as a worker for `run_pass` over the grid. The arrays must outlive the pass.
  [[nodiscard]] Worker worker(const ArrayView& image, const OutputView& out) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace wavefold
