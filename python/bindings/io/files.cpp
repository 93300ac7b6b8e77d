// Opens and writes images and STAR files.

#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "../bindings.hpp"
#include "images.hpp"

namespace wavefold::python {
namespace {

using Path = std::filesystem::path;
using ControlPoint = std::array<double, 5>;

nb::list texts_of(const std::vector<std::string>& all) {
  nb::list texts;
  for (const std::string& one : all) texts.append(text_of(one));
  return texts;
}

std::vector<std::string> all_bytes_of(nb::handle texts) {
  std::vector<std::string> all;
  for (const nb::handle text : texts) all.push_back(bytes_of(nb::str(text)));
  return all;
}

template <class T>
void read_field(T& member, nb::handle value) {
  member = nb::cast<T>(value);
}

nb::tuple parts_of(const io::Georeference& place) {
  std::vector<ControlPoint> points;
  points.reserve(place.control_points.size());
  for (const auto& [row, column, x, y, z] : place.control_points) points.push_back({row, column, x, y, z});
  return nb::make_tuple(text_of(place.crs), place.transform, points, place.meters_per_unit);
}

/// A dictionary for each channel.
nb::list optics_list(const std::vector<io::ChannelOptics>& channels) {
  nb::list all;
  for (const io::ChannelOptics& optics : channels) {
    nb::dict known;
    if (optics.modality) known["modality"] = io::kModalities.name(*optics.modality);
    for (const auto& [name, member] : io::kOpticsNumbers) {
      if (optics.*member > 0) known[name] = optics.*member;
    }
    all.append(known);
  }
  return all;
}

io::ChannelOptics optics_of(nb::handle channel) {
  const auto known = nb::cast<nb::dict>(channel);
  io::ChannelOptics optics;
  if (known.contains("modality"))
    optics.modality = io::kModalities.parse("modality", nb::cast<std::string>(known["modality"]));
  for (const auto& [name, member] : io::kOpticsNumbers) {
    if (known.contains(name)) read_field(optics.*member, known[name]);
  }
  return optics;
}

DType dtype_named(std::string_view name) {
  for (int code = 0; code <= static_cast<int>(DType::complex128); ++code) {
    if (name_of(static_cast<DType>(code)) == name) return static_cast<DType>(code);
  }
  throw nb::type_error("the image's element type is not supported");
}

io::OpenOptions open_options(const Keywords& keywords) {
  auto options = keywords.as<io::OpenOptions>();
  options.warning = warn;
  return options;
}

void write_star(const Path& path, const nb::list& parts, bool overwrite) {
  std::vector<io::StarBlock> blocks;
  for (const nb::handle block : parts) {
    blocks.push_back(
        {.name = bytes_of(block[0]), .labels = all_bytes_of(block[1]), .is_loop = nb::cast<bool>(block[3])});
    for (const nb::handle row : block[2]) blocks.back().rows.push_back(all_bytes_of(row));
  }
  released(io::write_star, path, blocks, overwrite);
}

}  // namespace

io::Georeference georeference_of(nb::handle parts) {
  io::Georeference place{.crs = bytes_of(parts[0])};
  read_field(place.transform, parts[1]);
  for (const auto& [row, column, x, y, z] : nb::cast<std::vector<ControlPoint>>(parts[2]))
    place.control_points.push_back({row, column, x, y, z});
  read_field(place.meters_per_unit, parts[3]);
  return place;
}

nb::dict dict_of(const io::ImageInfo& info) {
  nb::dict fields;
  fields["shape"] = info.shape;
  fields["dtype"] = name_of(info.dtype);
  fields["axes"] = info.axes;
  fields["voxel_size"] = info.voxel_size;
  fields["frame_interval"] = info.frame_interval;
  fields["channel_names"] = texts_of(info.channel_names);
  fields["nodata"] = info.nodata;
  fields["optics"] = optics_list(info.optics);
  fields["series_count"] = info.series_count;
  fields["channel_nodata"] = info.channel_nodata;
  fields["has_mask"] = info.has_mask;
  fields["radar_spacing"] = info.radar_spacing;
  fields["georeference"] = info.georeference ? nb::object(parts_of(*info.georeference)) : nb::none();
  fields["cell"] = info.cell
                       ? nb::object(nb::make_tuple(info.cell->start, info.cell->origin, info.cell->angles))
                       : nb::none();
  return fields;
}

io::ImageInfo info_of(const nb::dict& fields) {
  io::ImageInfo info{.dtype = dtype_named(nb::cast<std::string>(fields["dtype"])),
                     .channel_names = all_bytes_of(fields["channel_names"])};
  read_field(info.shape, fields["shape"]);
  read_field(info.axes, fields["axes"]);
  read_field(info.voxel_size, fields["voxel_size"]);
  read_field(info.frame_interval, fields["frame_interval"]);
  read_field(info.channel_nodata, fields["channel_nodata"]);
  read_field(info.has_mask, fields["has_mask"]);
  read_field(info.radar_spacing, fields["radar_spacing"]);
  read_field(info.nodata, fields["nodata"]);
  read_field(info.series_count, fields["series_count"]);
  for (const nb::handle channel : fields["optics"]) info.optics.push_back(optics_of(channel));
  if (const nb::object place = fields["georeference"]; !place.is_none())
    info.georeference = georeference_of(place);
  if (const nb::object parts = fields["cell"]; !parts.is_none()) {
    io::Cell& cell = info.cell.emplace();
    read_field(cell.start, parts[0]);
    read_field(cell.origin, parts[1]);
    read_field(cell.angles, parts[2]);
  }
  return info;
}

nb::list list_of(const std::vector<io::StarBlock>& blocks) {
  nb::list parts;
  for (const io::StarBlock& block : blocks) {
    nb::list rows;
    for (const auto& row : block.rows) rows.append(texts_of(row));
    parts.append(nb::make_tuple(text_of(block.name), texts_of(block.labels), rows, block.is_loop));
  }
  return parts;
}

void bind_io(nb::module_& module) {
  publish_table<io::OpenOptions>("OpenOptions");
  publish_table<io::WriteOptions>("WriteOptions");
  const auto open = [](const auto& source, const io::OpenOptions& options) {
    return OpenImage{io::open(source, options)};
  };
  nb::class_<OpenImage>(module, "OpenImage")
      .def("info", [](const OpenImage& self) { return dict_of(self.reader->info()); })
      .def("name", [](const OpenImage& self) { return text_of(self.reader->name()); })
      .def("files", [](const OpenImage& self) { return self.reader->files(); })
      .def("read", [](const OpenImage& self, const Shape& origin, const Shape& shape) {
        return compute([&] { return self.reader->read_region({origin, shape}); });
      });
  module.def("open_path", [open](const Path& path, const Keywords& keywords) {
    return released(open, path, open_options(keywords));
  });
  module.def("open_sliceable", [open](nb::handle sliceable, const Keywords& keywords) {
    return open(external_of(sliceable), open_options(keywords));
  });
  module.def("write_image",
             [](const Path& path, const OpenImage& image, bool overwrite, const Keywords& keywords) {
               released(io::write, path, *image.reader, overwrite, keywords.progress(),
                        keywords.as<io::WriteOptions>(), WarningCallback(warn));
             });
  module.def("read_star", [](const Path& path) { return list_of(released(io::read_star, path)); });
  module.def("write_star", write_star);
}

}  // namespace wavefold::python
