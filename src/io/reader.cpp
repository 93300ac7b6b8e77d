#include <algorithm>

#include "core/devices.hpp"
#include "core/memory.hpp"
#include "io/axes.hpp"
#include "io/formats.hpp"
#include "io/geo/load.hpp"
#include "io/pictures.hpp"

namespace wavefold::io {

namespace {

bool is_tiff(std::string_view magic) {
  using namespace std::string_view_literals;
  return std::ranges::count(std::array{"II*\0"sv, "II+\0"sv, "MM\0*"sv, "MM\0+"sv}, magic.substr(0, 4)) > 0;
}

/// Raw samples may start as gzip does, by chance.
bool holds_mrc(const Path& file, std::string_view magic) {
  return is_gzip(magic) && lowercase(file.extension().string()) == ".gz";
}

/// ISCE names an image with or without its sidecar's extension, and a mosaic has nothing but its VRT.
Path file_named_by(const Path& path) {
  std::error_code unknown;
  const Path image = lowercase(path.extension().string()) == ".xml" ? Path(path).replace_extension() : path;
  for (const Path& file : {image, Path(image.string() + ".vrt")}) {
    if (std::filesystem::exists(file, unknown)) return file;
  }
  return path;
}

}  // namespace

Reader::Reader(ImageInfo info, std::vector<Path> files) : info_(std::move(info)), files_(std::move(files)) {}

Array Reader::read(VolumeIndex volume, int threads) const {
  return read(volume, Box::whole(info_.volume_shape()), threads);
}

Array Reader::read(VolumeIndex volume, const Box& box, int threads) const {
  const Box inside = checked_box(info_, volume, box);
  require_memory(Device::cpu(), static_cast<double>(element_count(box.shape) * size_of(info_.dtype)),
                 concat("reading ", shape_text(box.shape), " voxels of ", files_.front().string()));
  Array voxels(box.shape, info_.dtype);
  read_into(volume, inside, voxels.data<std::byte>(), resolve_threads(threads));
  return voxels;
}

std::unique_ptr<Reader> open(const Path& path, const OpenOptions& options) {
  if (std::error_code unknown; std::filesystem::is_directory(path, unknown))
    return open_tiff_folder(path, options);
  const Path file = file_named_by(path);
  const std::string magic = File(file).head(1024);
  if (magic.empty()) fail(file, "the file is empty");
  if (magic.starts_with("\x93NUMPY")) return open_npy(file, options);
  if (is_tiff(magic)) return open_tiff(file, options);
  const std::string extension = extension_under_gzip(file);
  const bool is_picture = std::ranges::count(std::array{".png", ".bmp", ".jpg", ".jpeg"}, extension) > 0 &&
                          has_picture_magic(magic);
  if (is_picture && pictures_unavailable_reason().empty()) return open_picture(file, options);
  if (extension == ".ohc") return open_ohc(file, options);
  if (extension == ".em") return open_em(file, options);
  if (has_mrc_magic(magic) || is_mrc_extension(extension) || holds_mrc(file, magic))
    return open_mrc(file, options);
  if (!geo::unavailable_reason().empty())
    fail(file, "this is not a TIFF, MRC, EM or .npy file, and ", geo::unavailable_reason());
  auto reader = open_geo(file, options);
  if (const Path vrt = file.string() + ".vrt"; !reader && std::filesystem::exists(vrt))
    reader = open_geo(vrt, options);
  if (!reader)
    fail(file,
         "this is not a TIFF, MRC, EM or .npy file, nor a raster that GDAL knows; raw samples need a .xml, "
         ".vrt or "
         ".hdr file beside them");
  return reader;
}

}  // namespace wavefold::io
