// Images whose voxels something else holds or reads: arrays, other libraries, and formats that are read
// whole.

#include <algorithm>

#include "core/elements.hpp"
#include "core/portable.hpp"
#include "io/axes.hpp"
#include "io/formats.hpp"
#include "io/pictures.hpp"
#include "wavefold/hologram_files.hpp"

namespace wavefold::io {
namespace {

class ExternalReader final : public Reader {
 public:
  ExternalReader(const ImageInfo& named, ExternalImage image)
      : Reader(named, image.files, image.name), image_(std::move(image)) {
    image_.chunks.resize(named.shape.size(), 1);
  }

 private:
  void read_into(VolumeIndex volume, const Box& box, std::byte* out, int /*threads*/) const override {
    const Box region = region_of(info(), volume, box);
    const ArrayView target = in_stored_order(info(), ArrayView(out, info().dtype, box.shape));
    Box piece = region;
    read_pieces(region, piece_shape(region.shape), piece, 0, target);
  }

  /// Whole chunks, up to a size that is worth a call and adds little to a job's memory.
  [[nodiscard]] Shape piece_shape(const Shape& region) const {
    constexpr std::int64_t kPieceBytes = 2 << 20;
    Shape shape(region.size());
    std::ranges::transform(
        image_.chunks, info().shape, shape.begin(),
        [](std::int64_t chunk, std::int64_t size) { return std::clamp<std::int64_t>(chunk, 1, size); });
    const auto bytes = [&] {
      std::int64_t count = size_of(info().dtype);
      for (std::size_t axis = 0; axis < shape.size(); ++axis) count *= std::min(shape[axis], region[axis]);
      return count;
    };
    for (auto axis = std::ssize(shape) - 1; axis >= 0; --axis)
      shape[axis] *= std::max<std::int64_t>(1, kPieceBytes / bytes());
    return shape;
  }

  /// Cuts `region` at the multiples of `shape`, from `axis` on.
  void read_pieces(const Box& region, const Shape& shape, Box& piece, std::size_t axis,
                   const ArrayView& target) const {
    if (axis == shape.size()) return read_piece(region, piece, target);
    const std::int64_t end = region.origin[axis] + region.shape[axis];
    const bool is_whole = region.shape[axis] <= shape[axis];
    for (std::int64_t first = region.origin[axis]; first < end; first += piece.shape[axis]) {
      piece.origin[axis] = first;
      piece.shape[axis] = (is_whole ? end : std::min(end, round_up(first + 1, shape[axis]))) - first;
      read_pieces(region, shape, piece, axis + 1, target);
    }
  }

  void read_piece(const Box& region, const Box& piece, const ArrayView& target) const {
    Box place = piece;
    std::ranges::transform(piece.origin, region.origin, place.origin.begin(), std::minus{});
    bool is_read = false;
    image_.read(piece, [&](const ArrayView& values) {
      if (values.shape != piece.shape || values.dtype != info().dtype) {
        fail(name(), "its reader gave {} of {} for a region of {} of {}", shape_text(values.shape),
             name_of(values.dtype), shape_text(piece.shape), name_of(info().dtype));
      }
      Array storage;
      copy_values(view_on_host(values, storage), target.part(place));
      is_read = true;
    });
    if (!is_read) fail(name(), "its reader gave nothing for a region of {}", shape_text(piece.shape));
  }

  ExternalImage image_;
};

/// Of [y, x] or [c, y, x].
ExternalImage planes_of(const Array& planes, const Path& path) {
  ExternalImage image = ExternalImage::of(planes, path);
  image.info.axes = planes.shape().size() == 3 ? "CYX" : "YX";
  image.files = {path};
  return image;
}

}  // namespace

ExternalImage ExternalImage::of(const ArrayView& array, std::string name) {
  return {.name = std::move(name),
          .info = {.shape = array.shape, .dtype = array.dtype},
          .read = [array](const Box& region, const Take& take) { take(array.part(region)); }};
}

ExternalImage ExternalImage::of(const Array& array, std::string name) {
  ExternalImage image = of(ArrayView(array), std::move(name));
  image.read = [array](const Box& region, const Take& take) { take(ArrayView(array).part(region)); };
  return image;
}

ExternalImage ExternalImage::of(const std::shared_ptr<const Reader>& reader) {
  return {.name = reader->name(),
          .info = reader->info(),
          .read = [reader](const Box& region, const Take& take) { take(reader->read_region(region)); },
          .files = reader->files()};
}

std::unique_ptr<Reader> open(const ExternalImage& image, const OpenOptions& options) {
  ImageInfo info = image.info;
  try {
    name_axes(info, image.name, options);
  } catch (const FileError& error) {
    if (image.files.empty()) throw ArgumentError(error.what());
    throw;
  }
  return std::make_unique<ExternalReader>(info, image);
}

std::unique_ptr<Reader> open_picture(const Path& path, const OpenOptions& options) {
  return open(planes_of(read_picture(path), path), options);
}

std::unique_ptr<Reader> open_hologram(const Path& path, const OpenOptions& options) {
  HologramOptions reading{.warning = options.warning};
  if (const auto config = config_beside(path)) reading.config.emplace(*config);
  Hologram hologram = read_hologram(path, reading);
  ExternalImage image = planes_of(hologram.field, path);
  if (const auto& config = reading.config) {
    const Pair size = RowCol<std::int64_t>{image.info.size('Y'), image.info.size('X')}.as<int>();
    if (config->has("height") && config->has("width")) hologram.pitch = config->pitch(size, options.warning);
    if (config->has("wavelength") && image.info.size('C') == 1)
      hologram.wavelengths = {config->positive("wavelength")};
    image.files.push_back(config->path());
  }
  image.files.insert(image.files.end(), hologram.files.begin(), hologram.files.end());
  const RowCol<double> pitch = hologram.pitch.value_or(RowCol<double>{}) * kMicrometersPerMeter;
  image.info.voxel_size = {0, pitch.row, pitch.col};
  for (double& wavelength : hologram.wavelengths) wavelength *= kMicrometersPerMeter;
  image.info.set_wavelengths(hologram.wavelengths);
  return open(image, options);
}

}  // namespace wavefold::io
