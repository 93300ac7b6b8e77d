#pragma once

// Jobs whose blocks another program hands out. Each process makes its own object, and they agree.

#include "deconvolution/block_convolution.hpp"
#include "wavefold/deconvolve.hpp"

namespace wavefold::deconvolution {

class ScatteredConvolution {
 public:
  ScatteredConvolution(const Shape& shape, const ArrayView& kernel, const ConvolveOptions& options,
                       const blocks::Allowance& allowance);

  [[nodiscard]] const BlockGrid& grid() const { return grid_; }
  /// What a block reads. It leaves the image only if that repeats.
  [[nodiscard]] Box source(std::int64_t index) const { return place(index).source; }
  /// Makes the plan that `run` needs.
  void prepare(const Execution& execution);
  /// The core of a block, from the voxels of its source.
  Array run(std::int64_t index, const ArrayView& voxels);

 private:
  [[nodiscard]] Placement place(std::int64_t index) const {
    return {grid_[index], job_.shape, sizes_.grid, job_.boundary};
  }

  ConvolutionJob job_;
  Kernel kernel_;
  blocks::Cutting cutting_ = job_.cutting(kernel_.extent);
  BlockGrid grid_;
  blocks::BlockSizes sizes_ = sizes_of(grid_, cutting_);
  std::unique_ptr<ConvolutionPlan> plan_;
};

/// Even tiles, each for a `Deconvolver` of its window's shape.
BlockGrid scattered_tiles(const Shape& shape, const ArrayView& psf, const DeconvolveOptions& options,
                          const Shape& overlap, const blocks::Allowance& allowance,
                          const WarningCallback& warning);

}  // namespace wavefold::deconvolution
