// Formats that are read whole when they are opened.

#include "core/elements.hpp"
#include "io/axes.hpp"
#include "io/formats.hpp"
#include "io/holo/ohc.hpp"
#include "io/pictures.hpp"

namespace wavefold::io {
namespace {

class MemoryReader final : public Reader {
 public:
  MemoryReader(const ImageInfo& image, const Path& path, Array voxels)
      : Reader(image, {path}), voxels_(std::move(voxels)) {}

 private:
  void read_into(VolumeIndex volume, const Box& box, std::byte* out, int /*threads*/) const override {
    const auto stride = [&](char axis) {
      return stride_of(axis, info().axes, contiguous_strides(info().shape));
    };
    const std::int64_t first = volume.time * stride('T') + volume.channel * stride('C');
    ArrayView view(voxels_.data<std::byte>() + first * size_of(voxels_.dtype()), voxels_.dtype(),
                   {info().size('Z'), info().size('Y'), info().size('X')});
    view.strides = {stride('Z'), stride('Y'), stride('X')};
    copy_rows(view.part(box), out);
  }

  Array voxels_;
};

/// Of [y, x] or [c, y, x].
std::unique_ptr<Reader> reader_of(const Array& image, std::array<double, 3> voxel_size, const Path& path,
                                  const OpenOptions& options) {
  ImageInfo info{.shape = image.shape(),
                 .axes = image.shape().size() == 3 ? "CYX" : "YX",
                 .dtype = image.dtype(),
                 .voxel_size = voxel_size};
  name_axes(info, path, options);
  return std::make_unique<MemoryReader>(info, path, image);
}

}  // namespace

std::unique_ptr<Reader> open_picture(const Path& path, const OpenOptions& options) {
  return reader_of(read_picture(path), {}, path, options);
}

std::unique_ptr<Reader> open_ohc(const Path& path, const OpenOptions& options) {
  const Hologram hologram = read_ohc(path);
  const RowCol<double> pitch = hologram.pitch.value_or(RowCol<double>{}) * 1e6;
  return reader_of(hologram.field, {0, pitch.row, pitch.col}, path, options);
}

}  // namespace wavefold::io
