// The streams of cameras: Holovibes' .holo, Phantom's .cine, and bare frames on standard input. Their numbers
// are little-endian.

#include <algorithm>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "io/axes.hpp"
#include "io/formats.hpp"
#include "io/raw.hpp"
#include "wavefold/hologram_files.hpp"

namespace wavefold::io {
namespace {

template <class Number>
Number number_at(const File& file, std::int64_t offset) {
  Number number{};
  file.require_size(offset + std::int64_t{sizeof number});
  file.read(offset, &number, sizeof number);
  return number;
}

ImageInfo frames_info(std::int64_t count, std::int64_t rows, std::int64_t columns, unsigned bits,
                      const Path& path) {
  if (bits != 8 && bits != 16) fail(path, "its pixels have {} bits, but 8 or 16 are needed", bits);
  if (std::min({count, rows, columns}) <= 0)
    fail(path, "it states {} frames of {}x{} pixels", count, rows, columns);
  ImageInfo info{
      .shape = {count, rows, columns}, .axes = "TYX", .dtype = bits == 8 ? DType::uint8 : DType::uint16};
  stated_count(info.shape, path);
  return info;
}

/// A missing or broken footer says nothing.
void read_holo_footer(const File& file, std::int64_t offset, ImageInfo& info) {
  constexpr std::int64_t kLongest = 1 << 16;
  std::string text(std::clamp<std::int64_t>(file.size() - offset, 0, kLongest), ' ');
  if (text.empty()) return;
  file.read(offset, text.data(), std::ssize(text));
  const auto footer = nlohmann::json::parse(text, nullptr, false);
  const auto positive = [&](const char* path) {
    const nlohmann::json::json_pointer place(path);
    return footer.contains(place) && footer[place].is_number() ? std::max(footer[place].get<double>(), 0.0)
                                                               : 0;
  };
  info.voxel_size = {0, positive("/info/pixel_pitch/y"), positive("/info/pixel_pitch/x")};
  if (const double rate = positive("/info/camera_fps"); rate > 0) info.frame_interval = 1 / rate;
  if (const double meters = positive("/compute_settings/image_rendering/lambda"); meters > 0)
    info.set_wavelengths({meters * kMicrometersPerMeter});
}

class CineReader final : public Reader {
 public:
  CineReader(const Path& path, const ImageInfo& info, std::int64_t table)
      : Reader(info, {path}), file_(path), table_(table) {
    static_cast<void>(start_of(info.shape[0] - 1));  // which a cut file lacks
  }

 private:
  [[nodiscard]] std::int64_t row_bytes() const { return info().shape[2] * size_of(info().dtype); }

  /// The table has each frame's offset, and a frame starts with the count of bytes to skip.
  [[nodiscard]] std::int64_t start_of(std::int64_t frame) const {
    const auto offset = number_at<std::int64_t>(file_, table_ + 8 * frame);
    if (offset < 0 || offset > file_.size())
      fail(file_.path(), "it is cut short: its frame {} lies beyond its end", frame);
    const std::int64_t start = offset + number_at<std::uint32_t>(file_, offset);
    file_.require_size(start + info().shape[1] * row_bytes());
    return start;
  }

  // Rows are stored from the bottom up.
  void read_into(VolumeIndex volume, const Box& box, std::byte* out, int /*threads*/) const override {
    const auto [planes, frame] = info().axes[0] == 'Z'
                                     ? std::pair(box.shape[0], box.origin[0])
                                     : std::pair<std::int64_t, std::int64_t>(1, volume.time + volume.channel);
    const std::int64_t rows = box.shape[1];
    const std::int64_t pixel_bytes = size_of(info().dtype);
    std::vector<std::byte> stored(rows * row_bytes());
    for (std::int64_t plane = 0; plane < planes; ++plane) {
      file_.read(start_of(frame + plane) + (info().shape[1] - box.origin[1] - rows) * row_bytes(),
                 stored.data(), std::ssize(stored));
      for (std::int64_t row = rows - 1; row >= 0; --row)
        out = std::copy_n(&stored[row * row_bytes() + box.origin[2] * pixel_bytes],
                          box.shape[2] * pixel_bytes, out);
    }
  }

  File file_;
  std::int64_t table_;
};

}  // namespace

std::unique_ptr<Reader> open_holo(const Path& path, const OpenOptions& options) {
  constexpr std::int64_t kHeader = 64;
  const File file(path);
  file.require_size(kHeader);
  const bool has_types = number_at<std::uint16_t>(file, 4) >= 7;
  if (has_types && number_at<std::uint8_t>(file, 29) == 2)
    fail(path, "it holds moments, but a camera's frames are needed");
  ImageInfo info = frames_info(number_at<std::uint32_t>(file, 16), number_at<std::uint32_t>(file, 12),
                               number_at<std::uint32_t>(file, 8), number_at<std::uint16_t>(file, 6), path);
  read_holo_footer(file, kHeader + element_count(info.shape) * size_of(info.dtype), info);
  name_axes(info, path, options);
  return open_raw(path, info,
                  {kHeader, contiguous_strides(info.shape), number_at<std::uint8_t>(file, 28) != 0});
}

std::unique_ptr<Reader> open_cine(const Path& path, const OpenOptions& options) {
  const File file(path);
  const auto unsigned_at = [&](std::int64_t offset) -> std::int64_t {
    return number_at<std::uint32_t>(file, offset);
  };
  const std::int64_t bitmap = unsigned_at(24);
  const unsigned bits = number_at<std::uint16_t>(file, bitmap + 14);
  const unsigned compression = number_at<std::uint16_t>(file, 4);
  if (compression == 1) fail(path, "its frames are compressed as JPEG; save them as gray and unpacked");
  if (compression != 0 || bits == 24 || bits == 48)
    fail(path, "its frames are in colour (color or Bayer); save them as gray and unpacked");
  if (unsigned_at(bitmap + 16) != 0) fail(path, "its pixels are packed; save them as gray and unpacked");
  ImageInfo info = frames_info(unsigned_at(20), number_at<std::int32_t>(file, bitmap + 8),
                               number_at<std::int32_t>(file, bitmap + 4), bits, path);
  const auto over = [](double unit, std::int64_t count) {
    return count > 0 ? unit / static_cast<double>(count) : 0;
  };
  const double pitch = over(kMicrometersPerMeter, number_at<std::int32_t>(file, bitmap + 24));
  info.voxel_size = {0, pitch, pitch};
  info.frame_interval = over(1, unsigned_at(unsigned_at(28) + 768));
  name_axes(info, path, options);
  if (!info.axes.ends_with("YX")) fail(path, "its last two axes are Y and X, not {}", info.axes.substr(1));
  return std::make_unique<CineReader>(path, info, unsigned_at(32));
}

// An output needs its size beforehand, so the frames wait in a temporary file.
std::unique_ptr<Reader> open_standard_input(const Shape& frame, DType dtype) {
  const Path name = "standard input";
  const std::int64_t frame_bytes = stated_count(frame, name) * size_of(dtype);
  auto file = std::make_unique<TemporaryFile>(name);
  std::vector<std::byte> buffer(1 << 20);
  std::int64_t bytes = 0;
  while (std::feof(stdin) == 0 && std::ferror(stdin) == 0) {
    CancelScope::poll();
    const auto count = static_cast<std::int64_t>(std::fread(buffer.data(), 1, buffer.size(), stdin));
    file->write(std::exchange(bytes, bytes + count), buffer.data(), count);
  }
  if (std::ferror(stdin) != 0) fail(name, "cannot read: {}", last_error());
  if (bytes == 0) fail(name, "it is empty");
  if (bytes % frame_bytes != 0)
    fail(name, "it is cut short: it ends {} bytes into frame {}, of {} bytes", bytes % frame_bytes,
         bytes / frame_bytes, frame_bytes);
  const ImageInfo info{.shape = {bytes / frame_bytes, frame[0], frame[1]}, .axes = "TYX", .dtype = dtype};
  return open_raw(std::move(file), info, {.strides = contiguous_strides(info.shape)});
}

}  // namespace wavefold::io
