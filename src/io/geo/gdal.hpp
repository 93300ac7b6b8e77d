#pragma once

// What the plug-in's sources share.

#include <fmt/format.h>
#include <gdal_priv.h>

#include <algorithm>
#include <list>
#include <stdexcept>

#include "io/geo/plugin.hpp"

namespace wavefold::io::geo {

/// While it lives, this thread's GDAL is silent and has our settings.
class Session {
 public:
  Session() {
    [[maybe_unused]] static const bool registered = (GDALAllRegister(), true);
    CPLErrorReset();
    for (const auto& [key, value] : kGdalSettings) settings_.emplace_back(key, value, false);
  }

  /// Throws GDAL's last complaint unless `succeeded`.
  static void check(bool succeeded) {
    if (!succeeded) throw std::runtime_error(CPLGetLastErrorMsg());
  }

 private:
  CPLErrorHandlerPusher silence_{CPLQuietErrorHandler};
  std::list<CPLConfigOptionSetter> settings_;
};

/// Null if no allowed driver can open it.
inline GDALDatasetUniquePtr open_handle(const std::string& name, unsigned kind = GDAL_OF_RASTER) {
  std::array<const char*, kGdalDrivers.size() + 1> drivers{};
  std::ranges::copy(kGdalDrivers, drivers.begin());
  return GDALDatasetUniquePtr(GDALDataset::Open(name.c_str(), kind | GDAL_OF_VERBOSE_ERROR, drivers.data()));
}

/// Throws if a file that holds the dataset's samples ends before them. GDAL would read some such as zeros.
void require_whole(GDALDataset& dataset);

std::unique_ptr<Dataset> open_dataset(const std::string& path, const OpenOptions& options);
std::string encode_geotiff(const BandImage& image);
std::unique_ptr<Store> create_geotiff(const std::string& path, const ImageInfo& info);

}  // namespace wavefold::io::geo
