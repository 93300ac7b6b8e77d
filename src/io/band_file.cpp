#include "io/band_file.hpp"

#include <bit>

#include "core/elements.hpp"
#include "io/formats.hpp"
#include "io/geo/load.hpp"
#include "io/literals.hpp"

namespace wavefold::io {
namespace {

static_assert(std::endian::native == std::endian::little, "the headers below say so");

void write_text(const File& file, const std::string& text) { file.write(0, text.data(), std::ssize(text)); }

void write_interleaved(const File& file, std::int64_t offset, const BandImage& image) {
  with_element_type(image.dtype, [&]<class T>(std::type_identity<T>) {
    if constexpr (std::is_arithmetic_v<T>) {
      std::vector<T> row(image.shape.col * image.bands.size());
      const std::int64_t bytes = std::ssize(row) * size_of(image.dtype);
      for (std::int64_t y = 0; y < image.shape.row; ++y) {
        auto next = row.begin();
        for (int x = 0; x < image.shape.col; ++x) {
          for (const Band& band : image.bands) *next++ = static_cast<T>(band.value(y * image.shape.col + x));
        }
        file.write(offset + y * bytes, row.data(), bytes);
      }
    }
  });
}

/// ISCE's name for a type, and GDAL's.
std::pair<std::string_view, std::string_view> type_names(DType dtype) {
  if (dtype == DType::uint8) return {"BYTE", "Byte"};
  if (dtype == DType::float64) return {"DOUBLE", "Float64"};
  return {"FLOAT", "Float32"};
}

std::string isce_xml(const BandImage& image, const std::string& name) {
  const auto property = [](std::string_view key, const auto& value) {
    return concat("  <property name=\"", key, "\"><value>", xml_text(concat(value)), "</value></property>\n");
  };
  const auto coordinate = [&](int number, int size) {
    return concat("  <component name=\"coordinate", number, "\">\n",
                  "    <factorymodule>isceobj.Image</factorymodule>\n",
                  "    <factoryname>createCoordinate</factoryname>\n  ", property("startingvalue", 0), "  ",
                  property("delta", 1), "  ", property("size", size), "  </component>\n");
  };
  std::string description = "bands:";
  for (const Band& band : image.bands)
    description += concat(" ", band.name, band.unit.empty() ? "" : " (" + band.unit + ")");
  for (const auto& [key, text] : image.notes) description += concat("; ", key, ": ", text);
  return concat("<imageFile>\n", property("access_mode", "read"), property("byte_order", "l"),
                property("data_type", type_names(image.dtype).first), property("description", description),
                property("file_name", name), property("length", image.shape.row),
                property("width", image.shape.col), property("number_bands", image.bands.size()),
                property("scheme", "BIP"), coordinate(1, image.shape.col), coordinate(2, image.shape.row),
                "</imageFile>\n");
}

std::string isce_vrt(const BandImage& image, const std::string& name) {
  const auto element = [](std::string_view tag, const auto& value) {
    return concat("    <", tag, ">", xml_text(concat(value)), "</", tag, ">\n");
  };
  std::string text = concat("<VRTDataset rasterXSize=\"", image.shape.col, "\" rasterYSize=\"",
                            image.shape.row, "\">\n  <Metadata>\n");
  for (const auto& [key, note] : image.notes)
    text += concat("    <MDI key=\"", key, "\">", xml_text(note), "</MDI>\n");
  text += "  </Metadata>\n";
  if (const auto& place = image.georeference; place && !place->crs.empty() && place->control_points.empty()) {
    std::string numbers;
    for (const double number : place->transform)
      numbers += concat(numbers.empty() ? "" : ", ", exact_text(number));
    text += concat("  <SRS>", xml_text(place->crs), "</SRS>\n  <GeoTransform>", numbers, "</GeoTransform>\n");
  }
  const std::int64_t size = size_of(image.dtype);
  const std::int64_t pixel = size * std::ssize(image.bands);
  for (int index = 0; const Band& band : image.bands) {
    text += concat("  <VRTRasterBand dataType=\"", type_names(image.dtype).second, "\" band=\"", index + 1,
                   "\" subClass=\"VRTRawRasterBand\">\n", element("Description", band.name),
                   element("UnitType", band.unit), "    <SourceFilename relativeToVRT=\"1\">", xml_text(name),
                   "</SourceFilename>\n", element("ByteOrder", "LSB"), element("ImageOffset", index * size),
                   element("PixelOffset", pixel), element("LineOffset", pixel * image.shape.col),
                   "  </VRTRasterBand>\n");
    ++index;
  }
  return text + "</VRTDataset>\n";
}

/// Notes, names and units are our own words, so they need no escapes.
std::string notes_as_json(const BandImage& image) {
  std::string text = "{\n";
  for (const auto& [key, note] : image.notes) text += concat("  \"", key, "\": \"", note, "\",\n");
  text += "  \"units\": {";
  for (const Band& band : image.bands)
    text += concat(&band == image.bands.data() ? "\"" : ", \"", band.name, "\": \"", band.unit, "\"");
  return text + "}\n}\n";
}

}  // namespace

BandFile::Format BandFile::format_of(const Path& path) {
  const std::string extension = lowercase(path.extension().string());
  if (extension == ".npy") return Format::npy;
  return extension == ".tif" || extension == ".tiff" ? Format::geotiff : Format::isce;
}

std::vector<Path> BandFile::paths_of(const Path& path) {
  if (format_of(path) == Format::geotiff) return {path};
  if (format_of(path) == Format::npy) return {path, path.string() + ".json"};
  return {path, path.string() + ".xml", path.string() + ".vrt"};
}

BandFile::BandFile(const Path& path, bool overwrite) {
  if (format_of(path) == Format::geotiff) geo::gdal_for(path);
  for (const Path& one : paths_of(path)) files_.emplace_back(one, overwrite);
}

void BandFile::write(const BandImage& image) {
  const Path& path = files_[0].path();
  switch (format_of(path)) {
    case Format::isce:
      write_interleaved(files_[0], 0, image);
      write_text(files_[1], isce_xml(image, path.filename()));
      return write_text(files_[2], isce_vrt(image, path.filename()));
    case Format::geotiff:
      return write_text(files_[0],
                        geo::about_file(path, [&] { return geo::gdal_for(path).encode_geotiff(image); }));
    case Format::npy:
      std::string fields;
      for (const Band& band : image.bands) fields += concat("('", band.name, "', '<f4'), ");
      write_interleaved(files_[0],
                        write_npy_header(files_[0], "[" + fields + "]", {image.shape.row, image.shape.col}),
                        image);
      return write_text(files_[1], notes_as_json(image));
  }
}

void BandFile::commit() {
  for (PendingFile& file : files_) file.commit();
}

}  // namespace wavefold::io
