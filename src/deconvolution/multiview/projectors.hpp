#pragma once

#include "deconvolution/kernel.hpp"
#include "wavefold/multiview.hpp"

namespace wavefold::deconvolution::multiview {

/// Each view's back projector, with sum 1 and its PSF's size. The PSFs have odd sizes and sum 1.
/// This thread calls `poll` now and then.
std::vector<Kernel> back_projectors(const std::vector<Kernel>& psfs, MultiviewMode mode, int threads,
                                    const std::function<void()>& poll);

}  // namespace wavefold::deconvolution::multiview
