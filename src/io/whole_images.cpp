#include "io/whole_images.hpp"

#include <cmath>

#include "core/elements.hpp"
#include "core/memory.hpp"
#include "io/band_file.hpp"
#include "io/holo/pairs.hpp"
#include "io/pictures.hpp"

namespace wavefold::io {
namespace {

class MemoryStore final : public Store {
 public:
  using Finish = std::function<void(const Array& whole)>;

  MemoryStore(Array whole, Finish finish) : whole_(std::move(whole)), finish_(std::move(finish)) {}

  void write(const Box& region, const ArrayView& values) override {
    copy_values(values, ArrayView(whole_).part(region));
  }
  void close() override {
    if (finish_) finish_(whole_);
  }

 private:
  Array whole_;
  Finish finish_;
};

std::unique_ptr<Store> gathering(const Path& path, const ImageInfo& info, MemoryStore::Finish finish) {
  require_memory(Device::cpu(), static_cast<double>(element_count(info.shape) * size_of(info.dtype)),
                 formatted("writing {}", path));
  return std::make_unique<MemoryStore>(Array(info.shape, info.dtype), std::move(finish));
}

bool is_one_image(const ImageInfo& info) { return info.axes == "YX" || info.axes == "CYX"; }

std::string contents_text(const ImageInfo& info) {
  return formatted("{} {} of {}", info.axes, shape_text(info.shape), name_of(info.dtype));
}

std::unique_ptr<Store> start_hologram(OutputSet& outputs, const Path& path, const ImageInfo& info,
                                      OhcAxis ohc_x) {
  if (!is_one_image(info) || !is_complex(info.dtype)) {
    fail(
        path,
        "it holds one complex field, not {}; use .npy, or if those are colours, give a `wavelength` for each",
        contents_text(info));
  }
  const auto writer = std::make_shared<HologramFiles>(outputs, path, info.size('C'));
  return gathering(path, info, [writer, info, ohc_x](const Array& field) {
    Hologram hologram{.field = field, .wavelengths = info.wavelengths(), .ohc_x = ohc_x};
    if (const auto [z, y, x] = info.voxel_size; y > 0 && x > 0)
      hologram.pitch = RowCol<double>{y, x} / kMicrometersPerMeter;
    for (double& wavelength : hologram.wavelengths) wavelength /= kMicrometersPerMeter;
    writer->write(hologram);
  });
}

std::unique_ptr<Store> start_picture(OutputSet& outputs, const Path& path, const ImageInfo& info) {
  if (!is_one_image(info) || is_complex(info.dtype) || (info.size('C') != 1 && info.size('C') != 3)) {
    fail(path, "it holds one real image, not {}; use .npy or .tif, or NAME_re.bmp for a complex pair",
         contents_text(info));
  }
  const File* file = &outputs.add_file(path);
  return gathering(path, info, [file, info](const Array& pixels) {
    const PictureFormat format =
        extension_of(file->path()) == ".png" ? PictureFormat::png : PictureFormat::bmp;
    file->write(encode_picture(format, stretched(pixels), static_cast<int>(info.size('Y')),
                               static_cast<int>(info.size('X'))));
  });
}

/// The type in which a raster holds these values exactly.
DType raster_type(const Path& path, DType dtype, bool is_isce) {
  if (is_isce && (dtype == DType::uint8 || dtype == DType::float64)) return dtype;
  if (dtype == DType::float32 || size_of(dtype) <= 2) return DType::float32;
  fail(path, "it holds float32, which cannot hold all of {}; convert the array, or use .npy", name_of(dtype));
}

}  // namespace

std::unique_ptr<Store> store_in(const Array& array) { return std::make_unique<MemoryStore>(array, nullptr); }

bool is_picture_file(const Path& path) {
  return !is_hologram_file(path) && (extension_of(path) == ".png" || extension_of(path) == ".bmp");
}

std::unique_ptr<Store> start_planes(OutputSet& outputs, const Path& path, const ImageInfo& info,
                                    OhcAxis ohc_x) {
  if (is_hologram_file(path)) return start_hologram(outputs, path, info, ohc_x);
  return is_picture_file(path) ? start_picture(outputs, path, info) : nullptr;
}

std::unique_ptr<Store> start_raster(OutputSet& outputs, const Path& path, const ImageInfo& info) {
  const bool is_isce = extension_of(path) == ".bip";
  const bool is_geotiff = info.georeference && BandFile::format_of(path) == BandFile::Format::geotiff &&
                          extension_of(path.stem()) != ".ome";
  if (!is_isce && !is_geotiff) return nullptr;
  if (!is_one_image(info)) fail(path, "it holds the bands of one image, not {}", contents_text(info));
  const DType dtype = raster_type(path, info.dtype, is_isce);
  const auto file = std::make_shared<BandFile>(outputs, path, info.georeference);
  return gathering(path, info, [file, info, dtype](const Array& values) {
    BandImage image{.shape = RowCol<std::int64_t>{info.size('Y'), info.size('X')}.as<int>(),
                    .georeference = info.georeference,
                    .dtype = dtype,
                    .nodata = info.nodata};
    for (std::int64_t band = 0; band < info.size('C'); ++band) {
      const auto value = [&values, first = band * info.size('Y') * info.size('X')](std::int64_t cell) {
        return value_at(values, first + cell);
      };
      image.bands.push_back({info.channel_names.empty() ? "" : info.channel_names[band], "", value});
    }
    file->write(image);
  });
}

}  // namespace wavefold::io
