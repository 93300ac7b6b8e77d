#pragma once

// Finding where each view has data.

#include <span>

#include "deconvolution/kernel.hpp"

namespace wavefold::deconvolution::multiview {

struct Coverage {
  Array gaps{};  ///< As uint8, 1 where the view's voxels are not data; absent if there are none.
  /// All of a small view as float32, and of a large one every fifth row and column. It is NaN in the gaps.
  Array sample{};
};

/// A view of over 8 million voxels is probed in every sixteenth plane. Any other is its own probe.
ArrayView probe_of(ArrayView view);

/// Whether it is 0 everywhere, as a frame that was dropped is.
bool is_blank(const ArrayView& view);

/// Tells each view's fill from its true zeros. It reads a large view whole only if its sample or its probe
/// has zeros. The gaps include the `hot` voxels of each view, which are indices in C order.
std::vector<Coverage> find_coverage(std::span<const ArrayView> views, std::span<const ArrayView> weights,
                                    std::span<const std::vector<std::int64_t>> hot,
                                    std::span<const Kernel> psfs, std::span<const double> backgrounds,
                                    int threads);

}  // namespace wavefold::deconvolution::multiview
