#pragma once

// What the tiles of one process and those of many have in common.

#include "blocks/layout.hpp"
#include "deconvolution/settings.hpp"

namespace wavefold::deconvolution {

/// On a widefield nucleus, three times the PSF's reach leaves seams of 0.25 % of the peak, and twice up
/// to 1.6 %.
engine::Extent usual_overlap(const Kernel& psf, int times = 3);
engine::Extent checked_overlap(const Shape& given, std::size_t axes);

blocks::BlockGeometry tile_geometry(const Shape& shape, const Problem& problem, engine::Extent overlap);

/// The one choice between the exact iteration and tiles. Throws if the tiles that it chooses cannot honour
/// the options.
bool chooses_tiles(TileUse use, const DeconvolveOptions& options, const std::function<bool()>& exact_fits);

void warn_of_tiles(const BlockGrid& tiles, engine::Extent overlap, const WarningCallback& warning);

}  // namespace wavefold::deconvolution
