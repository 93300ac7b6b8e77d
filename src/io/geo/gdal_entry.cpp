#include "io/geo/gdal.hpp"

namespace wavefold::io::geo {
namespace {

bool is_same_crs(const std::string& first, const std::string& second) {
  const Session session;
  const OGRSpatialReference other(second.c_str());
  return OGRSpatialReference(first.c_str()).IsSame(&other) != 0;
}

}  // namespace

extern "C"
    [[gnu::visibility("default")]] const Gdal wavefold_gdal_3{open_dataset, encode_geotiff, is_same_crs};

}  // namespace wavefold::io::geo
