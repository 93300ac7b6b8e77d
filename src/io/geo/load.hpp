#pragma once

// GDAL comes from our plug-in where that is built, and otherwise from rasterio.

#include "io/extras.hpp"
#include "io/geo/plugin.hpp"
#include "io/output_set.hpp"

namespace wavefold::io::geo {

inline constexpr ExtraFormat kRasterio{"GDAL", "raster", "geo"};

/// Null if it is missing.
const Gdal* plugin();

/// Empty if there is a GDAL.
std::string unavailable_reason();
/// Throws that reason for the sake of the file `path`, as those below do.
void require_gdal(const Path& path);

bool is_same_crs(const std::string& first, const std::string& second, const Path& path);
/// Each system is well-known text, or PROJ's own. A point that has no place in the other is not finite.
Points transformed(const std::string& from, const std::string& to, Points points, const Path& path);
/// For one band of float32 or complex64, which is written piece by piece.
std::unique_ptr<Store> start_geotiff(OutputSet& outputs, const Path& path, const ImageInfo& info);
/// The bytes of a file with float32 bands.
std::string encode_geotiff(const BandImage& image, const Path& path);

/// Runs `work`, and turns what the plug-in throws into a `FileError`.
template <class Work>
auto with_file_context(const Path& path, const Work& work) {
  try {
    return work();
  } catch (const std::runtime_error& error) {
    fail(path, "{}", error.what());
  }
}

}  // namespace wavefold::io::geo
