#include "io/band_file.hpp"

#include <bit>
#include <nlohmann/json.hpp>

#include "core/elements.hpp"
#include "io/formats.hpp"
#include "io/geo/load.hpp"
#include "io/literals.hpp"
#include "io/netcdf_writer.hpp"
#include "io/stores.hpp"
#include "io/xml.hpp"

namespace wavefold::io {
namespace {

static_assert(std::endian::native == std::endian::little, "the headers below say so");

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

bool has_map(const std::optional<Georeference>& place) {
  return place && !place->crs.empty() && place->control_points.empty();
}

/// Nothing unless the image lies on a map.
void add_map(pugi::xml_node root, const std::optional<Georeference>& place) {
  if (!place || !has_map(place)) return;
  std::string numbers;
  for (const double number : place->transform) numbers += (numbers.empty() ? "" : ", ") + exact_text(number);
  add_element(root, "SRS", place->crs);
  add_element(root, "GeoTransform", numbers);
}

/// GDAL prefers this to ISCE's own header, which cannot name a coordinate system.
std::string gdal_notes(const BandImage& image) {
  pugi::xml_document document;
  add_map(add_element(document, "PAMDataset"), image.georeference);
  return xml_text(document);
}

std::string isce_xml(const BandImage& image, const std::string& name) {
  const auto property = [](pugi::xml_node parent, const char* key, const auto& value) {
    const pugi::xml_node node = add_element(parent, "property");
    set_attribute(node, "name", key);
    add_element(node, "value", formatted("{}", value));
  };
  std::string description = "bands:";
  for (const Band& band : image.bands)
    description += formatted(" {}{}", band.name, band.unit.empty() ? "" : " (" + band.unit + ")");
  for (const auto& [key, text] : image.notes) description += formatted("; {}: {}", key, text);

  pugi::xml_document document;
  const pugi::xml_node root = add_element(document, "imageFile");
  property(root, "access_mode", "read");
  property(root, "byte_order", "l");
  property(root, "data_type", type_names(image.dtype).first);
  property(root, "description", description);
  property(root, "file_name", name);
  property(root, "length", image.shape.row);
  property(root, "width", image.shape.col);
  property(root, "number_bands", image.bands.size());
  property(root, "scheme", "BIP");
  const auto t =
      (has_map(image.georeference) ? image.georeference : std::nullopt).value_or(Georeference{}).transform;
  for (const auto& [axis, size, start, step] : {std::tuple{"coordinate1", image.shape.col, t[0], t[1]},
                                                {"coordinate2", image.shape.row, t[3], t[5]}}) {
    const pugi::xml_node component = add_element(root, "component");
    set_attribute(component, "name", axis);
    add_element(component, "factorymodule", "isceobj.Image");
    add_element(component, "factoryname", "createCoordinate");
    property(component, "startingvalue", start);
    property(component, "delta", step);
    property(component, "size", size);
  }
  return xml_text(document);
}

std::string isce_vrt(const BandImage& image, const std::string& name) {
  pugi::xml_document document;
  const pugi::xml_node root = add_element(document, "VRTDataset");
  set_attribute(root, "rasterXSize", std::to_string(image.shape.col));
  set_attribute(root, "rasterYSize", std::to_string(image.shape.row));
  const pugi::xml_node metadata = add_element(root, "Metadata");
  for (const auto& [key, note] : image.notes) set_attribute(add_element(metadata, "MDI", note), "key", key);
  add_map(root, image.georeference);
  const std::int64_t size = size_of(image.dtype);
  const std::int64_t pixel = size * std::ssize(image.bands);
  for (int index = 0; const Band& band : image.bands) {
    const pugi::xml_node node = add_element(root, "VRTRasterBand");
    set_attribute(node, "dataType", std::string(type_names(image.dtype).second));
    set_attribute(node, "band", std::to_string(index + 1));
    set_attribute(node, "subClass", "VRTRawRasterBand");
    add_element(node, "Description", band.name);
    add_element(node, "UnitType", band.unit);
    if (image.nodata && (image.dtype != DType::uint8 || !std::isnan(*image.nodata)))
      add_element(node, "NoDataValue", std::isnan(*image.nodata) ? "nan" : exact_text(*image.nodata));
    set_attribute(add_element(node, "SourceFilename", name), "relativeToVRT", "1");
    add_element(node, "ByteOrder", "LSB");
    add_element(node, "ImageOffset", std::to_string(index++ * size));
    add_element(node, "PixelOffset", std::to_string(pixel));
    add_element(node, "LineOffset", std::to_string(pixel * image.shape.col));
  }
  return xml_text(document);
}

std::string notes_as_json(const BandImage& image) {
  nlohmann::ordered_json notes;
  for (const auto& [key, note] : image.notes) notes[key] = note;
  for (const Band& band : image.bands) notes["units"][band.name] = band.unit;
  return notes.dump(2) + "\n";
}

/// Each band is a channel.
void write_channels(OutputSet& outputs, const Path& path, const BandImage& image) {
  ImageInfo info{.shape = {std::ssize(image.bands), image.shape.row, image.shape.col},
                 .axes = "CYX",
                 .nodata = image.nodata,
                 .georeference = image.georeference};
  for (const Band& band : image.bands) info.channel_names.push_back(band.name);
  Writer writer(start_image(outputs, path, info), info, path);
  for (std::int64_t channel = 0; channel < info.size('C'); ++channel)
    writer.write({.channel = channel}, values_of(image.bands[channel], image.shape));
  writer.commit();
}

}  // namespace

Array values_of(const Band& band, Pair shape) {
  Array values({shape.row, shape.col});
  for (std::int64_t cell = 0; cell < values.size(); ++cell)
    values.data()[cell] = static_cast<float>(band.value(cell));
  return values;
}

BandFile::Format BandFile::format_of(const Path& path) {
  if (is_added_output(path) || is_zarr_output(path)) return Format::added;
  const std::string extension = extension_of(path);
  if (extension == ".npy") return Format::npy;
  if (extension == ".nc") return Format::netcdf;
  return extension == ".tif" || extension == ".tiff" ? Format::geotiff : Format::isce;
}

std::vector<Path> BandFile::paths_of(const Path& path) {
  if (format_of(path) == Format::npy) return {path, path.string() + ".json"};
  if (format_of(path) != Format::isce) return {path};
  return {path, path.string() + ".xml", path.string() + ".vrt", path.string() + ".aux.xml"};
}

BandFile::BandFile(OutputSet& outputs, const Path& path, const std::optional<Georeference>& place)
    : outputs_(&outputs), path_(path) {
  const Format format = format_of(path);
  if (format == Format::added) {
    outputs.try_place(path);
    return;
  }
  if (format == Format::geotiff) geo::require_gdal(path);
  if (const std::string name = path.filename(); format == Format::isce && legible(name) != trimmed(name))
    fail(path,
         "its sidecars cannot hold this name; use UTF-8, without control characters or a blank at its start");
  std::vector<Path> paths = paths_of(path);
  if (format == Format::isce && !has_map(place)) {
    outputs.retire(paths.back(), [is_ours = starts_with_band(path, "")] { return is_ours; });
    paths.pop_back();
  }
  for (const Path& one : paths) files_.push_back(&outputs.add_file(one));
}

void BandFile::write(const BandImage& image) {
  switch (format_of(path_)) {
    case Format::isce:
      write_interleaved(*files_[0], 0, image);
      files_[1]->write(isce_xml(image, path_.filename()));
      if (files_.size() > 3) files_[3]->write(gdal_notes(image));
      return files_[2]->write(isce_vrt(image, path_.filename()));
    case Format::netcdf: return write_netcdf(*files_[0], image);
    case Format::geotiff: return files_[0]->write(geo::encode_geotiff(image, path_));
    case Format::added: return write_channels(*outputs_, path_, image);
    case Format::npy:
      std::string fields;
      for (const Band& band : image.bands) fields += formatted("('{}', '<f4'), ", band.name);
      const Shape shape{image.shape.row, image.shape.col};
      write_interleaved(*files_[0], write_npy_header(*files_[0], "[" + fields + "]", shape), image);
      return files_[1]->write(notes_as_json(image));
  }
}

bool BandFile::starts_with_band(const Path& path, std::string_view name) {
  const Path sidecar = path.string() + ".xml";
  const std::string text = exists(sidecar) ? File(sidecar).head(1 << 16) : "";
  return text.find(formatted("bands: {}", name)) != std::string::npos &&
         text.find("software: wavefold") != std::string::npos;
}

}  // namespace wavefold::io
