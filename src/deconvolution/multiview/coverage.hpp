#pragma once

// Finding where each view has data.

#include <span>

#include "deconvolution/kernel.hpp"

namespace wavefold::deconvolution::multiview {

struct Coverage {
  Array gaps{};  ///< As uint8, 1 where the view's voxels are not data; absent if there are none.
  /// All of a small view as float32, and of a large one every fifth row and column. It is NaN in the gaps.
  Array sample{};

  /// Adds the voxels at these indices in C order to the gaps.
  void leave_out(std::span<const std::int64_t> voxels, const Shape& shape);
};

/// Whether it is 0 everywhere, as a frame that was dropped is.
bool is_blank(const ArrayView& view);

/// Tells each view's fill from its true zeros. It reads only the sample of a view whose sample has no zero.
std::vector<Coverage> find_coverage(std::span<const ArrayView> views, std::span<const ArrayView> weights,
                                    std::span<const Kernel> psfs, std::span<const double> backgrounds,
                                    int threads);

}  // namespace wavefold::deconvolution::multiview
