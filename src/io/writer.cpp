#include <mutex>

#include "core/elements.hpp"
#include "io/axes.hpp"
#include "io/formats.hpp"
#include "io/raw.hpp"

namespace wavefold::io {
namespace {

auto format_of(const Path& path) {
  const std::string extension = lowercase(path.extension().string());
  if (extension == ".npy") return &start_npy;
  if (extension == ".em") return &start_em;
  if (is_mrc_extension(extension)) return &start_mrc;
  if (extension != ".tif" && extension != ".tiff") {
    fail(path, "the extension names no format that can be written: use .tif, .ome.tif, .mrc, .em or .npy");
  }
  return lowercase(path.stem().extension().string()) == ".ome" ? &start_ome_tiff : &start_imagej_tiff;
}

/// The voxels in C order, in `storage` if they have to be copied.
const std::byte* contiguous(const ArrayView& voxels, Array& storage) {
  if (voxels.strides == contiguous_strides(voxels.shape)) return static_cast<const std::byte*>(voxels.data);
  storage = Array(voxels.shape, voxels.dtype);
  copy_rows(voxels, storage.data<std::byte>());
  return storage.data<std::byte>();
}

}  // namespace

struct Writer::State {
  State(const Path& path, bool overwrite) : file(path, overwrite) {}

  PendingFile file;
  ImageInfo given;
  ImageInfo stored;
  RawLayout layout;
  std::function<void()> finish;
  std::mutex turn;
};

Writer::Writer(const Path& path, const ImageInfo& info, bool overwrite) {
  const auto start = format_of(path);
  check_axes(info, path);
  if (is_complex(info.dtype) && start != &start_npy && start != &start_mrc)
    fail(path, "complex samples can be written only as .npy or .mrc");
  state_ = std::make_unique<State>(path, overwrite);
  const auto [stored, offset, finish] = start(state_->file, info);
  state_->finish = finish;
  state_->given = info;
  state_->stored = stored;
  state_->layout = {.offset = offset, .strides = contiguous_strides(stored.shape)};
  state_->file.resize(offset + element_count(info.shape) * size_of(info.dtype));
}

Writer::Writer(Writer&&) noexcept = default;
Writer& Writer::operator=(Writer&&) noexcept = default;
Writer::~Writer() = default;

void Writer::write(VolumeIndex volume, const ArrayView& voxels, const Shape& origin) {
  State& state = *state_;
  require(voxels.dtype == state.given.dtype && !voxels.device.is_cuda(), state.file.path().string(),
          " takes host arrays of ", name_of(state.given.dtype), ", not ", name_of(voxels.dtype), " on ",
          voxels.device.name());
  const Box box =
      checked_box(state.given, volume, origin.empty() ? Box::whole(voxels.shape) : Box{origin, voxels.shape});
  Array storage;
  const std::byte* bytes = contiguous(voxels, storage);
  const std::scoped_lock lock(state.turn);
  write_raw(state.file, state.stored, state.layout, volume, box, bytes);
}

void Writer::commit() {
  if (state_->finish) state_->finish();
  state_->file.commit();
}

}  // namespace wavefold::io
