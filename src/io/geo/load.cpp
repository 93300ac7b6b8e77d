#include "io/geo/load.hpp"
#include "core/system.hpp"

#include <cstdlib>

namespace wavefold::io::geo {

const Gdal* plugin() {
  const char* asked = std::getenv("WAVEFOLD_GDAL");
  if (asked != nullptr && asked == std::string_view("rasterio")) return nullptr;
  static const auto* const loaded =
      static_cast<const Gdal*>(SharedLibrary("libwavefold_gdal.so").find(kPluginSymbol));
  return loaded;
}

std::string unavailable_reason() {
  const std::string missing = plugin() != nullptr ? "" : missing_for(kRasterio);
  return missing.empty() ? "" : missing + ", or build from source with libgdal-dev";
}

void require_gdal(const Path& path) {
  if (const std::string reason = unavailable_reason(); !reason.empty()) fail(path, "{}", reason);
}

bool is_same_crs(const std::string& first, const std::string& second, const Path& path) {
  require_gdal(path);
  return plugin() != nullptr ? plugin()->is_same_crs(first, second) : extras().is_same_crs(first, second);
}

Points transformed(const std::string& from, const std::string& to, Points points, const Path& path) {
  require_gdal(path);
  if (plugin() == nullptr) return extras().transform(from, to, std::move(points));
  return with_file_context(path, [&] { return plugin()->transform(from, to, std::move(points)); });
}

std::unique_ptr<Store> start_geotiff(OutputSet& outputs, const Path& path, const ImageInfo& info) {
  require_gdal(path);
  const Path hidden = std::filesystem::absolute(outputs.add_place(path));
  return plugin() != nullptr ? plugin()->create_geotiff(hidden, info) : extras().create_geotiff(hidden, info);
}

std::string encode_geotiff(const BandImage& image, const Path& path) {
  require_gdal(path);
  if (plugin() != nullptr) return with_file_context(path, [&] { return plugin()->encode_geotiff(image); });
  const Shape shape{std::ssize(image.bands), image.shape.row, image.shape.col};
  GeoTiff file{
      .info = {.shape = shape, .axes = "CYX", .nodata = image.nodata, .georeference = image.georeference},
      .values = Array(shape),
      .notes = image.notes};
  for (float* next = file.values.data(); const Band& band : image.bands) {
    file.info.channel_names.push_back(band.name);
    file.units.push_back(band.unit);
    for (std::int64_t cell = 0; cell < shape[1] * shape[2]; ++cell)
      *next++ = static_cast<float>(band.value(cell));
  }
  return extras().encode_geotiff(file);
}

}  // namespace wavefold::io::geo
