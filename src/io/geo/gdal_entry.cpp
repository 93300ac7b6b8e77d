#include "io/geo/gdal.hpp"

namespace wavefold::io::geo {
namespace {

bool is_same_crs(const std::string& first, const std::string& second) {
  const Session session;
  const OGRSpatialReference other(second.c_str());
  return OGRSpatialReference(first.c_str()).IsSame(&other) != 0;
}

Points transform(const std::string& from, const std::string& to, Points points) {
  const Session session;
  const auto system_of = [](const std::string& text) {
    OGRSpatialReference crs;
    Session::check((text.starts_with('+') ? crs.importFromProj4(text.c_str())
                                          : crs.importFromWkt(text.c_str())) == OGRERR_NONE);
    crs.SetAxisMappingStrategy(OAMS_TRADITIONAL_GIS_ORDER);
    return crs;
  };
  const OGRSpatialReference source = system_of(from);
  const OGRSpatialReference target = system_of(to);
  const std::unique_ptr<OGRCoordinateTransformation> change(
      OGRCreateCoordinateTransformation(&source, &target));
  Session::check(change != nullptr);
  std::vector<int> has_place(points.x.size());
  change->Transform(static_cast<int>(has_place.size()), points.x.data(), points.y.data(), nullptr,
                    has_place.data());
  for (std::size_t i = 0; i < has_place.size(); ++i) points.x[i] = has_place[i] == 0 ? NAN : points.x[i];
  return points;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const Gdal wavefold_gdal_4{open_dataset, encode_geotiff,
                                                                     is_same_crs, transform, create_geotiff};

}  // namespace wavefold::io::geo
