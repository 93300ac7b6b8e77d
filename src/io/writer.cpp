#include <algorithm>
#include <mutex>

#include "io/axes.hpp"
#include "io/stores.hpp"
#include "io/whole_images.hpp"
#include "wavefold/options.hpp"

namespace wavefold::io {

void declare(OptionTable& table, WriteOptions& options) {
  using Version = WriteOptions::ZarrVersion;
  static constexpr Choices<Version, 2> kVersions{{{{"0.4", Version::v04}, {"0.5", Version::v05}}}};
  table.add("levels", options.levels, kinds::kCount, "The most levels of an OME-Zarr output's pyramid")
      .by_default("until Y and X are at most 256");
  table.add("zarr_version", options.zarr_version, kVersions, "The version of an OME-Zarr output");
}

struct Writer::State {
  std::unique_ptr<OutputSet> own_outputs;  ///< If the file is not one of a job's.
  std::unique_ptr<Store> store;
  ImageInfo info;
  std::string name;
  std::mutex turn{};
};

Writer::Writer(const Path& path, const ImageInfo& info, bool overwrite)
    : state_(new State{std::make_unique<OutputSet>(overwrite), nullptr, info, path}) {
  state_->store = start_image(*state_->own_outputs, path, info);
}

Writer::Writer(std::unique_ptr<Store> store, const ImageInfo& info, const std::string& name)
    : state_(new State{nullptr, std::move(store), info, name}) {}

Writer::Writer(Writer&&) noexcept = default;
Writer& Writer::operator=(Writer&&) noexcept = default;
Writer::~Writer() = default;

void Writer::write(VolumeIndex volume, const ArrayView& voxels, const Shape& origin) {
  auto& [own_outputs, store, info, name, turn] = *state_;
  require(voxels.dtype == info.dtype && !voxels.device.is_cuda(), "{} takes host arrays of {}, not {} on {}",
          name, name_of(info.dtype), name_of(voxels.dtype), voxels.device.name());
  const Box box =
      checked_box(info, volume, origin.empty() ? Box::whole(voxels.shape) : Box{origin, voxels.shape});
  ArrayView with_three_axes = voxels;
  with_three_axes.shape = box.shape;
  with_three_axes.strides.insert(with_three_axes.strides.begin(), 3 - voxels.shape.size(), 0);
  std::unique_lock lock(turn, std::defer_lock);
  if (!store->is_concurrent()) lock.lock();
  store->write(region_of(info, volume, box), in_stored_order(info, with_three_axes));
}

void Writer::commit() {
  state_->store->close();
  if (state_->own_outputs) state_->own_outputs->commit();
}

void abandon_outputs() { OutputSet::abandon_all(); }

void write(const Path& path, const Reader& image, bool overwrite, const ProgressCallback& progress,
           const WriteOptions& options, const WarningCallback& warning) {
  constexpr std::int64_t kSlabBytes = 32 << 20;
  const ImageInfo& info = image.info();
  OutputSet outputs(overwrite, warning);
  protect(outputs, image);
  std::unique_ptr<Store> store = start_added(outputs, path, info);
  if (!store) store = start_planes(outputs, path, info);
  if (!store) store = start_raster(outputs, path, info);
  Writer writer(store ? std::move(store) : start_image(outputs, path, info, options), info, path);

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
  outputs.commit();
}

}  // namespace wavefold::io
