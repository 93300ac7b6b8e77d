#include "io/stores.hpp"

#include <algorithm>
#include <mutex>
#include <shared_mutex>

#include "core/elements.hpp"
#include "io/axes.hpp"
#include "io/extras.hpp"
#include "io/formats.hpp"
#include "io/raw.hpp"

namespace wavefold::io {
namespace {

using Start = std::function<Opening(const File&, const ImageInfo&)>;

Start raw_format_of(const Path& path, DType dtype, std::string_view role) {
  const std::string extension = extension_of(path);
  if (extension == ".npy") return start_npy;
  if (is_mrc_extension(extension))
    return [role](const File& file, const ImageInfo& info) { return start_mrc(file, info, role); };
  if (extension != ".em" && extension != ".tif" && extension != ".tiff")
    fail(path,
         "the extension names no format that can be written: use .tif, .ome.tif, .ome.zarr, .mrc, .em or "
         ".npy");
  if (is_complex(dtype)) fail(path, "complex samples can be written only as .npy or .mrc");
  if (extension == ".em") return start_em;
  return extension_of(path.stem()) == ".ome" ? start_ome_tiff : start_imagej_tiff;
}

/// A format whose voxels follow its header uncompressed.
class RawStore final : public Store {
 public:
  RawStore(const File& file, ImageInfo info, const Start& start)
      : given_(std::move(info)),
        file_(file),
        opening_(start(file, given_)),
        layout_{.offset = opening_.offset, .strides = contiguous_strides(opening_.stored.shape)} {
    file_.resize(opening_.offset + element_count(given_.shape) * size_of(given_.dtype));
  }

  void write(const Box& region, const ArrayView& values) override {
    const auto [volume, box] = volume_box_of(given_, region);
    ArrayView voxels = in_volume_order(given_, values);
    Array packed;
    if (!is_contiguous(voxels)) voxels = packed = copy_to(voxels, Device::cpu());
    // Runs with gaps are read and written back with their neighbours' voxels, so they need the file alone.
    std::shared_lock together(turn_, std::defer_lock);
    std::unique_lock alone(turn_, std::defer_lock);
    opening_.stored.axes.back() == 'X' && box.shape.back() > 1 ? together.lock() : alone.lock();
    write_raw(file_, opening_.stored, layout_, volume, box, static_cast<const std::byte*>(voxels.data));
  }

  [[nodiscard]] bool is_concurrent() const override { return true; }

  void close() override {
    if (opening_.finish) opening_.finish();
  }

 private:
  ImageInfo given_;
  const File& file_;
  Opening opening_;
  RawLayout layout_;
  std::shared_mutex turn_;
};

class FiniteStore final : public Store {
 public:
  FiniteStore(std::unique_ptr<Store> store, std::string name, int threads)
      : store_(std::move(store)), name_(std::move(name)), threads_(threads) {}

  void write(const Box& region, const ArrayView& values) override {
    require_finite_result(values, name_, threads_);
    store_->write(region, values);
  }
  [[nodiscard]] bool is_concurrent() const override { return store_->is_concurrent(); }
  void close() override { store_->close(); }

 private:
  std::unique_ptr<Store> store_;
  std::string name_;
  int threads_;
};

std::unique_ptr<Store> start_ome_zarr(OutputSet& outputs, const Path& path, const ImageInfo& info,
                                      const WriteOptions& options) {
  if (const std::string missing = missing_for(kOmeZarr); !missing.empty()) fail(path, "{}", missing);
  if (std::error_code absent; std::filesystem::exists(path, absent) && !is_zarr_group(path))
    fail(path, "it exists, and is not a Zarr group, so it is not replaced");
  return extras().create_ome_zarr(outputs.add_place(path), info, options);
}

}  // namespace

bool is_zarr_output(const Path& path) {
  return extension_of(path.has_filename() ? path : path.parent_path()) == ".zarr";
}

void protect(OutputSet& outputs, const Reader& image) {
  for (const Path& file : image.files()) {
    std::error_code absent;
    std::filesystem::is_directory(file, absent) ? outputs.protect_store(file) : outputs.protect(file);
  }
  image.require_unchanged();
}

std::unique_ptr<Store> start_image(OutputSet& outputs, const Path& path, const ImageInfo& info,
                                   const WriteOptions& options, std::string_view role) {
  check_axes(info, path);
  if (auto added = start_added(outputs, path, info)) return added;
  if (is_zarr_output(path)) return start_ome_zarr(outputs, path, info, options);
  const Start start = raw_format_of(path, info.dtype, role);
  return std::make_unique<RawStore>(outputs.add_file(path), info, start);
}

std::unique_ptr<Store> only_finite(std::unique_ptr<Store> store, const std::string& name, int threads) {
  return std::make_unique<FiniteStore>(std::move(store), name, threads);
}

}  // namespace wavefold::io
