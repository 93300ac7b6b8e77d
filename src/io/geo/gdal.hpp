#pragma once

// What the plug-in's sources share.

#include <fmt/format.h>
#include <gdal_priv.h>

#include <stdexcept>

#include "io/geo/plugin.hpp"

namespace wavefold::io::geo {

/// While it lives, this thread's GDAL is silent and has our settings.
class Session {
 public:
  Session() {
    [[maybe_unused]] static const bool registered = (GDALAllRegister(), true);
    CPLErrorReset();
  }

  /// Throws GDAL's last complaint unless `succeeded`.
  static void check(bool succeeded) {
    if (!succeeded) throw std::runtime_error(CPLGetLastErrorMsg());
  }

 private:
  CPLErrorHandlerPusher silence_{CPLQuietErrorHandler};
  CPLConfigOptionSetter own_size_check_{"RAW_CHECK_FILE_SIZE", "NO", true};
  CPLConfigOptionSetter own_handles_{"VRT_SHARED_SOURCE", "0", true};
};

/// Null if GDAL cannot open it.
inline GDALDatasetUniquePtr open_handle(const std::string& name) {
  return GDALDatasetUniquePtr(GDALDataset::Open(name.c_str(), GDAL_OF_RASTER | GDAL_OF_VERBOSE_ERROR));
}

/// Throws if a file that holds the dataset's samples ends before them. GDAL would read some such as zeros.
void require_whole(GDALDataset& dataset);

std::unique_ptr<Dataset> open_dataset(const std::string& path, const OpenOptions& options);
std::string encode_geotiff(const BandImage& image);

}  // namespace wavefold::io::geo
