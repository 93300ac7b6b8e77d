#pragma once

#include "deconvolution/kernel.hpp"
#include "wavefold/deconvolve.hpp"

namespace wavefold::deconvolution {

/// The options with every default decided. Throws if one is out of range for images with `axes` axes.
DeconvolveOptions settle(DeconvolveOptions options, std::size_t axes);

/// Warns of what gives a poor result without being wrong.
void advise(const DeconvolveOptions& settled, const Kernel& psf, std::size_t axes,
            const WarningCallback& warning);

}  // namespace wavefold::deconvolution
