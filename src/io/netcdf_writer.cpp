#include "io/netcdf_writer.hpp"

#include <algorithm>
#include <bit>
#include <climits>

#include "core/numbers.hpp"
#include "core/portable.hpp"

namespace wavefold::io {
namespace {

enum class NetType : std::uint8_t { byte = 1, text = 2, int32 = 4, float32 = 5, float64 = 6 };

template <class T>
std::string big_endian(T value) {
  const auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(value);
  return {bytes.rbegin(), bytes.rend()};
}

std::string word(std::size_t value) { return big_endian(static_cast<std::uint32_t>(value)); }
std::string padded(std::string bytes) { return bytes.append((4 - bytes.size() % 4) % 4, '\0'); }
std::string counted_name(const std::string& name) { return word(name.size()) + padded(name); }

class Attributes {
 public:
  Attributes& add(const std::string& name, NetType type, std::size_t count, const std::string& bytes) {
    entries_ += counted_name(name) + word(static_cast<int>(type)) + word(count) + padded(bytes);
    ++count_;
    return *this;
  }
  /// An empty text is left out.
  Attributes& add(const std::string& name, const std::string& text) {
    return text.empty() ? *this : add(name, NetType::text, text.size(), text);
  }

  [[nodiscard]] std::string bytes() const { return word(count_ == 0 ? 0 : 12) + word(count_) + entries_; }

 private:
  std::string entries_;
  std::size_t count_ = 0;
};

struct Variable {
  std::string name;
  std::vector<int> dimensions;  ///< 0 is y, and 1 is x.
  Attributes attributes;
  NetType type;
  std::int64_t count;
  std::function<std::string(std::int64_t index)> value;

  [[nodiscard]] std::int64_t bytes() const { return round_up<std::int64_t>(count * std::ssize(value(0)), 4); }
};

/// The centres of the rows or of the columns.
Variable coordinates_of(const Georeference& place, Pair shape, int axis) {
  const bool is_x = axis == 1;
  Attributes attributes;
  attributes.add("axis", is_x ? "X" : "Y");
  if (place.meters_per_unit > 0) {
    attributes.add("standard_name", is_x ? "projection_x_coordinate" : "projection_y_coordinate");
    attributes.add("units", place.meters_per_unit == 1 ? "m" : exact_text(place.meters_per_unit) + " m");
  } else if (place.crs.starts_with("GEOG")) {
    attributes.add("standard_name", is_x ? "longitude" : "latitude")
        .add("units", is_x ? "degrees_east" : "degrees_north");
  }
  const auto center = [first = place.transform[is_x ? 0 : 3],
                       step = place.transform[is_x ? 1 : 5]](std::int64_t index) {
    return big_endian(first + (static_cast<double>(index) + 0.5) * step);
  };
  return {is_x ? "x" : "y", {axis}, attributes, NetType::float64, is_x ? shape.col : shape.row, center};
}

Variable grid_mapping_of(const Georeference& place) {
  std::string numbers;
  for (const double number : place.transform) numbers += (numbers.empty() ? "" : " ") + exact_text(number);
  Attributes attributes;
  attributes.add("crs_wkt", place.crs).add("spatial_ref", place.crs).add("GeoTransform", numbers);
  return {"spatial_ref", {}, attributes, NetType::int32, 1, [](std::int64_t /*index*/) { return word(0); }};
}

Variable variable_of(const Band& band, Pair shape, bool is_on_a_map) {
  const std::int64_t cells = std::int64_t{shape.row} * shape.col;
  Attributes attributes;
  attributes.add("grid_mapping", is_on_a_map ? "spatial_ref" : "");
  if (band.flags.empty()) {
    attributes.add("units", cf_unit(band.unit)).add("_FillValue", NetType::float32, 1, big_endian(NAN));
    return {
        band.name,  {0, 1},
        attributes, NetType::float32,
        cells,      [&band](std::int64_t cell) { return big_endian(static_cast<float>(band.value(cell))); }};
  }
  std::string values;
  std::string meanings;
  for (const std::string& meaning : band.flags) {
    values += static_cast<char>(values.size());
    meanings += (meanings.empty() ? "" : " ") + meaning;
  }
  attributes.add("flag_values", NetType::byte, values.size(), values).add("flag_meanings", meanings);
  return {
      band.name,  {0, 1},
      attributes, NetType::byte,
      cells,      [&band](std::int64_t cell) { return std::string(1, static_cast<char>(band.value(cell))); }};
}

/// The values start at `offset`.
std::string header_of(const BandImage& image, const std::vector<Variable>& variables, std::int64_t offset) {
  Attributes global;
  global.add("Conventions", "CF-1.8");
  for (const auto& [key, note] : image.notes) global.add(key, note);
  std::string header = "CDF\x02" + word(0) + word(10) + word(2) + counted_name("y") + word(image.shape.row) +
                       counted_name("x") + word(image.shape.col) + global.bytes() + word(11) +
                       word(variables.size());
  for (const Variable& variable : variables) {
    header += counted_name(variable.name) + word(variable.dimensions.size());
    for (const int dimension : variable.dimensions) header += word(dimension);
    header += variable.attributes.bytes() + word(static_cast<int>(variable.type)) + word(variable.bytes()) +
              big_endian(offset);
    offset += variable.bytes();
  }
  return header;
}

}  // namespace

void write_netcdf(const File& file, const BandImage& image) {
  if (std::int64_t{image.shape.row} * image.shape.col >= UINT32_MAX / 4)
    fail(file.path(), "a band of {}x{} is over the 4 GB that classic NetCDF holds", image.shape.row,
         image.shape.col);
  std::vector<Variable> variables;
  const auto& place = image.georeference;
  const bool has_grid = place && place->control_points.empty();
  for (int axis = 0; has_grid && place->transform[2] == 0 && place->transform[4] == 0 && axis < 2; ++axis)
    variables.push_back(coordinates_of(*place, image.shape, axis));
  const bool is_on_a_map = has_grid && !place->crs.empty();
  if (is_on_a_map) variables.push_back(grid_mapping_of(*place));
  for (const Band& band : image.bands) variables.push_back(variable_of(band, image.shape, is_on_a_map));

  std::int64_t offset = std::ssize(header_of(image, variables, 0));
  file.write(header_of(image, variables, offset));
  for (const Variable& variable : variables) {
    std::string bytes;
    for (std::int64_t index = 0; index < variable.count; ++index) bytes += variable.value(index);
    file.write(offset, padded(std::move(bytes)).data(), variable.bytes());
    offset += variable.bytes();
  }
}

}  // namespace wavefold::io
