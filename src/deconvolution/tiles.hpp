#pragma once

// What the tiles of one process and those of many have in common.

#include "blocks/layout.hpp"
#include "deconvolution/richardson_lucy.hpp"

namespace wavefold::deconvolution {

/// On a widefield nucleus, three times the PSF's reach leaves seams of 0.25 % of the peak, and twice up
/// to 1.6 %.
engine::Extent usual_overlap(const Problem& problem, int times = 3);
engine::Extent checked_overlap(const Shape& given, std::size_t axes);

blocks::BlockGeometry tile_geometry(const Shape& shape, const Problem& problem, engine::Extent overlap);

/// The one choice between the exact iteration and tiles. Throws if the tiles that it chooses cannot honour
/// the options.
bool chooses_tiles(TileUse use, const DeconvolveOptions& options, const std::function<bool()>& exact_fits);

void warn_of_tiles(const BlockGrid& tiles, engine::Extent overlap, const WarningCallback& warning);

/// A tile under the findings of its whole volume.
Measurement measurement_of(const Piece& tile, const Findings& findings, const Problem& problem, int threads);

/// Throws a `MemoryError` unless the smallest tiles fit. It reads nothing.
void require_tiles_fit(const MaskedSource& volume, const Problem& problem, const TileOptions& tiles,
                       const blocks::Resources& resources);

struct TiledRun {
  PlanInfo info;
  DeconvolveReport report;
  Findings findings;
};

/// `deconvolve_tiles` with a mask that streams too. What is `known` of the volume spares reading it for that.
TiledRun run_tiles(MaskedSource volume, const Sink& out, const Problem& problem, const TileOptions& tiles,
                   const Execution& execution, const ProgressCallback& progress,
                   std::optional<Inspection> known = {});

}  // namespace wavefold::deconvolution
