#include "core/devices.hpp"
#include "core/memory.hpp"
#include "io/axes.hpp"
#include "io/formats.hpp"

namespace wavefold::io {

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
  const std::string magic = File(path).head(6);
  if (magic.starts_with("\x93NUMPY")) return open_npy(path, options);
  if (magic.starts_with("II") || magic.starts_with("MM")) return open_tiff(path, options);
  fail(path, magic.empty() ? "the file is empty" : "this is not a TIFF or .npy file");
}

}  // namespace wavefold::io
