#pragma once

// A view's hot pixels and cosmic rays. Resampling would smear them, so a raw view is mended before it.

#include "deconvolution/kernel.hpp"
#include "wavefold/device.hpp"

namespace wavefold::deconvolution::multiview {

/// Their indices in C order. A large view is searched only if its probe has one.
std::vector<std::int64_t> find_hot_pixels(const ArrayView& view, std::string_view name, const Kernel& psf,
                                          int threads, const WarningCallback& warning);

/// Gives each of these voxels of a host array the median of its neighbours in the plane.
void mend(Array& view, const std::vector<std::int64_t>& voxels);

}  // namespace wavefold::deconvolution::multiview
