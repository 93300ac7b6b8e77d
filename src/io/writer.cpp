#include <algorithm>
#include <mutex>

#include "core/elements.hpp"
#include "io/axes.hpp"
#include "io/formats.hpp"
#include "io/raw.hpp"
#include "io/whole_images.hpp"

namespace wavefold::io {
namespace {

auto format_of(const Path& path) {
  const std::string extension = extension_of(path);
  if (extension == ".npy") return &start_npy;
  if (extension == ".em") return &start_em;
  if (is_mrc_extension(extension)) return &start_mrc;
  if (extension != ".tif" && extension != ".tiff") {
    fail(path, "the extension names no format that can be written: use .tif, .ome.tif, .mrc, .em or .npy");
  }
  return extension_of(path.stem()) == ".ome" ? &start_ome_tiff : &start_imagej_tiff;
}

/// A format whose voxels follow its header uncompressed.
class RawStore final : public Store {
 public:
  RawStore(const Path& path, ImageInfo info, bool overwrite)
      : given_(std::move(info)), start_(format_of(path)), file_(path, overwrite) {
    if (is_complex(given_.dtype) && start_ != &start_npy && start_ != &start_mrc)
      fail(path, "complex samples can be written only as .npy or .mrc");
    opening_ = start_(file_, given_);
    layout_ = {.offset = opening_.offset, .strides = contiguous_strides(opening_.stored.shape)};
    file_.resize(opening_.offset + element_count(given_.shape) * size_of(given_.dtype));
  }

  void write(const Box& region, const ArrayView& values) override {
    const auto [volume, box] = volume_box_of(given_, region);
    ArrayView voxels = in_volume_order(given_, values);
    Array packed;
    if (!is_contiguous(voxels)) voxels = packed = copy_to(voxels, Device::cpu());
    write_raw(file_, opening_.stored, layout_, volume, box, static_cast<const std::byte*>(voxels.data));
  }

  void close() override {
    if (opening_.finish) opening_.finish();
    file_.commit();
  }

 private:
  ImageInfo given_;
  Opening (*start_)(const File&, const ImageInfo&);
  PendingFile file_;
  Opening opening_{};
  RawLayout layout_;
};

std::unique_ptr<Store> start_image(const Path& path, const ImageInfo& info, bool overwrite) {
  check_axes(info, path);
  std::unique_ptr<Store> added = start_added(path, info, overwrite);
  return added ? std::move(added) : std::make_unique<RawStore>(path, info, overwrite);
}

}  // namespace

struct Writer::State {
  std::unique_ptr<Store> store;
  ImageInfo info;
  std::string name;
  std::mutex turn{};
};

Writer::Writer(const Path& path, const ImageInfo& info, bool overwrite)
    : Writer(start_image(path, info, overwrite), info, path) {}

Writer::Writer(std::unique_ptr<Store> store, const ImageInfo& info, const std::string& name)
    : state_(new State{std::move(store), info, name}) {}

Writer::Writer(Writer&&) noexcept = default;
Writer& Writer::operator=(Writer&&) noexcept = default;
Writer::~Writer() = default;

void Writer::write(VolumeIndex volume, const ArrayView& voxels, const Shape& origin) {
  auto& [store, info, name, turn] = *state_;
  require(voxels.dtype == info.dtype && !voxels.device.is_cuda(), "{} takes host arrays of {}, not {} on {}",
          name, name_of(info.dtype), name_of(voxels.dtype), voxels.device.name());
  const Box box =
      checked_box(info, volume, origin.empty() ? Box::whole(voxels.shape) : Box{origin, voxels.shape});
  ArrayView with_three_axes = voxels;
  with_three_axes.shape = box.shape;
  with_three_axes.strides.insert(with_three_axes.strides.begin(), 3 - voxels.shape.size(), 0);
  const std::scoped_lock lock(turn);
  store->write(region_of(info, volume, box), in_stored_order(info, with_three_axes));
}

void Writer::commit() { state_->store->close(); }

void abandon_outputs() { PendingFile::abandon_all(); }

void write(const Path& path, const Reader& image, bool overwrite, const ProgressCallback& progress) {
  constexpr std::int64_t kSlabBytes = 32 << 20;
  const ImageInfo& info = image.info();
  require_not_an_input(path, image.files());
  std::unique_ptr<Store> store = start_added(path, info, overwrite);
  if (!store) store = start_planes(path, info, overwrite);
  if (!store) store = start_raster(path, info, overwrite);
  Writer writer(store ? std::move(store) : start_image(path, info, overwrite), info, path);

  const Shape shape = info.volume_shape();
  const std::int64_t step =
      std::max<std::int64_t>(1, kSlabBytes / (element_count(shape) / shape[0] * size_of(info.dtype)));
  const std::int64_t volumes = info.size('T') * info.size('C');
  for (std::int64_t index = 0; index < volumes; ++index) {
    const VolumeIndex volume{.time = index / info.size('C'), .channel = index % info.size('C')};
    for (Box slab = Box::whole(shape); slab.origin[0] < shape[0]; slab.origin[0] += step) {
      slab.shape[0] = std::min(step, shape[0] - slab.origin[0]);
      if (progress) progress(static_cast<int>(index), static_cast<int>(volumes));
      writer.write(volume, image.read(volume, slab), slab.origin);
    }
  }
  writer.commit();
}

}  // namespace wavefold::io
