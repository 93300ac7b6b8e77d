#pragma once

// What GDAL may open. Some of its drivers connect to a server or write a cache when they read, and a VRT
// opens its sources with any driver, so every file is checked here first, for the plug-in and for rasterio.

#include <vector>

#include "io/file.hpp"

namespace wavefold::io::geo {

/// Whether its first bytes, or a header beside it, are those of a format of `kGdalDrivers`.
bool is_raster(const Path& path);

struct RasterFiles {
  std::vector<Path> all;
  std::vector<Path> sources;  ///< The TIFF files and raw rasters behind a VRT.
};

/// The raster, and every header, mask, overview and source that GDAL may open for it, at any depth. Throws
/// unless each is a local file of one of those formats, or if a VRT's raw samples are cut short.
RasterFiles files_of_raster(const Path& path);

}  // namespace wavefold::io::geo
