// Lets the library read and write through objects of Python's, from any thread.

#include <fmt/format.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <bit>

#include "../bindings.hpp"
#include "images.hpp"
#include "wavefold/io_extras.hpp"

namespace wavefold::python {
namespace {

using Path = std::filesystem::path;

/// A reference that threads without the GIL may copy and drop.
std::shared_ptr<nb::object> keep(nb::handle object) {
  return {new nb::object(nb::borrow(object)), [](nb::object* kept) {
            const nb::gil_scoped_acquire acquire;
            delete kept;
          }};
}

/// Calls `work` with the GIL. What Python raises becomes the cause of a `FileError` about `name`.
template <class Work>
auto in_python(const std::string& name, const Work& work) {
  const nb::gil_scoped_acquire acquire;
  try {
    return work();
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    if (error.matches(PyExc_MemoryError)) throw MemoryError(fmt::format("{}: Python is out of memory", name));
    if (error.matches(nb::module_::import_("wavefold._core").attr("FileError")))
      std::throw_with_nested(FileError(fmt::format("{}: {}", name, bytes_of(nb::str(error.value())))));
    std::throw_with_nested(FileError(fmt::format("{}: {} ({})", name, bytes_of(nb::str(error.value())),
                                                 nb::type_name(error.type()).c_str())));
  }
}

nb::object registry(const char* function) { return nb::module_::import_("wavefold._formats").attr(function); }

class PythonStore final : public io::Store {
 public:
  /// `start` gives the writer.
  template <class Start>
  PythonStore(const Path& path, const Start& start)
      : name_(path.filename()), writer_(in_python(name_, [&] { return keep(start()); })) {}

  /// Python gets copies, which it may keep. So a large box goes in slabs.
  void write(const Box& region, const ArrayView& values) override {
    constexpr std::int64_t kSlabBytes = 32 << 20;
    const auto axis = std::min<std::size_t>(
        std::ranges::find_if(values.shape, [](auto size) { return size > 1; }) - values.shape.begin(),
        values.shape.size() - 1);
    const std::int64_t length = values.shape[axis];
    const auto fitting = static_cast<std::uint64_t>(
        kSlabBytes / (element_count(values.shape) / length * size_of(values.dtype)));
    const auto step =
        static_cast<std::int64_t>(std::bit_floor(std::max<std::uint64_t>(fitting, 1)));  // as chunks are
    Shape origin = region.origin;
    for (Box slab = Box::whole(values.shape); slab.origin[axis] < length;
         slab.origin[axis] += step, origin[axis] += step) {
      slab.shape[axis] = std::min(step, length - slab.origin[axis]);
      const Array own = copy_to(values.part(slab), Device::cpu());
      in_python(name_, [&] { writer_->attr("write")(origin, share(own)); });
    }
  }
  void close() override {
    in_python(name_, [&] { writer_->attr("close")(); });
  }

 private:
  std::string name_;
  std::shared_ptr<nb::object> writer_;
};

std::optional<io::ExternalImage> open_in_python(const Path& path, const io::OpenOptions& options) {
  return in_python(path, [&]() -> std::optional<io::ExternalImage> {
    const nb::object sliceable = registry("open_reader")(path, options.series, text_of(options.dataset));
    if (sliceable.is_none()) return std::nullopt;
    return external_of(sliceable);
  });
}

nb::object raster(const char* function) { return registry("extra")("raster").attr(function); }

io::Extras extras_in_python() {
  return {
      .load =
          [](const io::ExtraFormat& format) {
            return in_python(std::string(format.name),
                             [&] { return bytes_of(registry("load_extra")(format.module)); });
          },
      .open =
          [](const io::ExtraFormat& format, const Path& path, const io::OpenOptions& options) {
            return in_python(path, [&] {
              const nb::object source = registry("open_extra")(
                  format.module, format.name, path, options.series.value_or(0), text_of(options.dataset));
              for (const nb::handle message : source.attr("warnings")) {
                const std::string text = bytes_of(message);
                const nb::gil_scoped_release release;
                if (options.warning) options.warning(text);
              }
              return external_of(source);
            });
          },
      .create_ome_zarr =
          [](const Path& path, const io::ImageInfo& info, const io::WriteOptions& options) {
            const char* version = options.zarr_version == io::WriteOptions::ZarrVersion::v04 ? "0.4" : "0.5";
            return std::make_unique<PythonStore>(path, [&] {
              return registry("start_ome_zarr")(path, dict_of(info), options.levels, version);
            });
          },
      .encode_geotiff =
          [](const io::GeoTiff& file) {
            return in_python("GeoTIFF", [&] {
              const auto bytes = nb::cast<nb::bytes>(
                  raster("encode_geotiff")(dict_of(file.info), share(file.values), file.units, file.notes));
              return std::string(bytes.c_str(), bytes.size());
            });
          },
      .is_same_crs =
          [](const std::string& first, const std::string& second) {
            return in_python("a coordinate system",
                             [&] { return nb::cast<bool>(raster("is_same_crs")(first, second)); });
          },
      .transform =
          [](const std::string& from, const std::string& to, io::Points points) {
            return in_python("a coordinate system", [&] {
              std::tie(points.x, points.y) = nb::cast<std::pair<std::vector<double>, std::vector<double>>>(
                  raster("transform_points")(from, to, points.x, points.y));
              return std::move(points);
            });
          },
      .create_geotiff =
          [](const Path& path, const io::ImageInfo& info) {
            return std::make_unique<PythonStore>(
                path, [&] { return raster("start_geotiff")(path, dict_of(info)); });
          }};
}

}  // namespace

io::ExternalImage external_of(nb::handle sliceable) {
  const std::string name = bytes_of(sliceable.attr("name"));
  return {.name = name,
          .info = info_of(nb::cast<nb::dict>(sliceable.attr("fields"))),
          .read =
              [name, source = keep(sliceable)](const Box& region, const io::ExternalImage::Take& take) {
                in_python(name, [&] {
                  const auto values = nb::cast<Input>(source->attr("read")(region.origin, region.shape));
                  const ArrayView view = real_or_complex_view_of(values);
                  const nb::gil_scoped_release release;
                  take(view);
                });
              },
          .chunks = nb::cast<Shape>(sliceable.attr("chunks")),
          .files = nb::cast<std::vector<Path>>(sliceable.attr("files"))};
}

void bind_formats(nb::module_& module) {
  module.def("gdal_rules", [] { return std::pair(io::kGdalDrivers, io::kGdalSettings); });
  module.def("raster_names", [] { return std::pair(io::kMaskDataset, io::kNisarGroups); });
  io::extras() = extras_in_python();
  io::add_format({.open = open_in_python,
                  .writes =
                      [](const Path& path) {
                        return in_python(path, [&] { return !registry("writer_for")(path).is_none(); });
                      },
                  .create =
                      [](const Path& path, const io::ImageInfo& info) {
                        return std::make_unique<PythonStore>(
                            path, [&] { return registry("start_writer")(path, dict_of(info)); });
                      }});
}

}  // namespace wavefold::python
