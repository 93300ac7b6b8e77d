#include "workflows/holography/input.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/memory.hpp"
#include "engine/lengths.hpp"
#include "io/formats.hpp"

namespace wavefold::workflows::holo {
namespace {

std::int64_t frames_in(const io::ImageInfo& info) { return info.size('T') * info.size('Z'); }

/// By `open(options)`. An array with 3 or 4 along its last axis has its colours there.
template <class Open>
std::shared_ptr<const io::Reader> open_frames(const Open& open) {
  auto reader = open({});
  const Shape& shape = reader->info().shape;
  const bool has_colors_last = reader->info().axes == "ZYX" && shape[2] >= 3 && shape[2] <= 4 && shape[0] > 4;
  return has_colors_last ? open({.axes = "YXC"}) : reader;
}

/// Some frames of a channel, or if none is named, the channels of the only frame.
Array read_planes(const io::Reader& reader, std::optional<std::int64_t> channel, std::int64_t first,
                  std::int64_t count) {
  const io::ImageInfo& info = reader.info();
  const std::int64_t bytes = info.size('Y') * info.size('X') * size_of(info.dtype);
  require_memory(Device::cpu(), static_cast<double>(count * bytes), formatted("reading {}", reader.name()));
  Array planes({count, info.size('Y'), info.size('X')}, info.dtype);
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t frame = channel ? first + i : 0;
    Box plane = Box::whole(info.volume_shape());
    if (plane.shape.size() == 3)
      plane = {{frame % info.size('Z'), 0, 0}, {1, info.size('Y'), info.size('X')}};
    const Array own =
        reader.read({.time = frame / info.size('Z'), .channel = channel.value_or(first + i)}, plane, 1);
    std::memcpy(planes.data<std::byte>() + i * bytes, own.data<void>(), bytes);
  }
  return planes;
}

}  // namespace

std::string length_text(double micrometers) {
  const double size = std::abs(micrometers);
  const auto [unit, name] =
      size >= 1e6 ? std::pair(1e6, " m") : (size >= 1e3 ? std::pair(1e3, " mm") : std::pair(1.0, " µm"));
  return formatted("{:.4g}{}", micrometers / unit, name);
}

HoloInput::HoloInput(Job& job, std::vector<Input> frames, const FileOptions& options,
                     const holography::Optics& optics)
    : job_(job),
      frames_(std::move(frames)),
      config_path_(options.config),
      files_{.keeps_mean = options.keep_mean, .ohc_x = options.ohc_x, .warning = job.execution.warning},
      channel_(options.channel),
      wavelengths_(options.wavelengths),
      magnification_(options.magnification),
      index_(optics.index),
      source_distance_(optics.source_distance) {
  job.takes_complex = true;
  if (optics.pitch != RowCol<double>{}) pitch_ = optics.pitch;
  if (wavelengths_.empty() && optics.wavelength != 0) wavelengths_ = {optics.wavelength};
  require_usage(!frames_.empty(), "`frames` is required");
  require_usage(pitch_ || !magnification_, "`magnification` divides the camera's `pitch`, so it needs that");
  const bool is_piped = frames_[0].path() == "-";
  require_usage(is_piped ? frames_.size() == 1 && options.raw_shape.size() == 2 && options.raw_dtype
                         : options.raw_shape.empty() && !options.raw_dtype,
                "frames on standard input need the one name -, `raw_shape` and `raw_dtype` together");
  if (is_piped)
    frames_[0] = std::shared_ptr<const io::Reader>(
        io::open_standard_input(options.raw_shape, options.raw_dtype.value_or(DType::uint8)));
  const bool is_hologram = std::ranges::any_of(frames_, io::is_hologram_file, &Input::path);
  require_usage(frames_.size() == 1 || !is_hologram,
                "Openholo's files come one at a time, and either name stands for a pair");
  for (const Input& frame : frames_) job_.protect(frame.path());
  if (is_hologram && config_path_.empty()) config_path_ = io::config_beside(name()).value_or(Path());
  if (!config_path_.empty()) {
    job_.protect(config_path_);
    files_.config.emplace(config_path_);
  }
  is_hologram ? open_hologram() : open_image();
  if (channel_ >= channels_)
    io::fail(name(), "it has {}, so `channel` cannot be {}", counted(channels_, "channel"),
             channel_.value_or(0));
  has_channels_ = channels_ > 1 && !channel_;
  if (has_channels_ && count_ > 1) require_one_channel();
  if (has_channels_) count_ = channels_;
  settle_optics();
}

void HoloInput::open_image() {
  reader_ = open_frames([&](const io::OpenOptions& options) { return job_.open(frames_[0], options); });
  const io::ImageInfo& info = reader_->info();
  if (std::min(info.size('Y'), info.size('X')) < 2 ||
      std::max(info.size('Y'), info.size('X')) > engine::kLongestAxis)
    io::fail(name(), "it is {}, but planes of at least 2x2 pixels are needed", shape_text(info.shape));
  size_ = {static_cast<int>(info.size('Y')), static_cast<int>(info.size('X'))};
  channels_ = info.size('C');
  count_ = frames_.size() > 1 ? std::ssize(frames_) : frames_in(info);
  own_wavelengths_ = info.wavelengths();
  if (info.voxel_size[1] > 0 && info.voxel_size[2] > 0) own_pitch_ = {info.voxel_size[1], info.voxel_size[2]};
}

void HoloInput::open_hologram() {
  const io::Hologram hologram = io::read_hologram(name(), files_);
  for (const Path& file : hologram.files) job_.protect(file);
  const engine::Extent size = engine::extent_of(hologram.field.shape());
  field_ = hologram.field.reshaped(engine::shape_of(size, 3));
  size_ = {size.y, size.x};
  channels_ = size.z;
  if (hologram.pitch) own_pitch_ = *hologram.pitch * io::kMicrometersPerMeter;
  for (const double wavelength : hologram.wavelengths)
    own_wavelengths_.push_back(wavelength * io::kMicrometersPerMeter);
}

/// The options come first, then the XML file, and then the image.
void HoloInput::settle_optics() {
  const auto& config = files_.config;
  if (!pitch_ && config && config->has("height") && config->has("width"))
    pitch_ = config->pitch(size_, job_.execution.warning) * io::kMicrometersPerMeter;
  if (!pitch_) pitch_ = own_pitch_;
  if (pitch_) pitch_ = *pitch_ / magnification_.value_or(1);
  if (config && config->has("wavelength_num") &&
      config->number("wavelength_num") != static_cast<double>(channels_))
    job_.warn(formatted("{}: it states {} wavelengths, but the image's own {} is used", config_path_,
                        config->number("wavelength_num"), channels_));
  if (wavelengths_.empty() && channels_ == 1 && config && config->has("wavelength"))
    wavelengths_ = {config->positive("wavelength") * io::kMicrometersPerMeter};
  if (wavelengths_.empty()) wavelengths_ = own_wavelengths_;
  if (channel_ && std::ssize(wavelengths_) == channels_) wavelengths_ = {wavelengths_[*channel_]};
  // An array's first axis has no name, but a wavelength for each plane makes it the colours.
  if (count_ > 1 && std::ssize(wavelengths_) == count_) has_channels_ = true;
  const std::int64_t wanted = has_channels_ ? count_ : 1;
  require_usage(wavelengths_.empty() || std::ssize(wavelengths_) == wanted,
                "{} has {}, but `wavelength` gives {}{}", name(), counted(wanted, "colour"),
                wavelengths_.size(), wanted > 1 ? "; `channel` takes one" : "");
}

DType HoloInput::dtype() const { return reader_ ? reader_->info().dtype : field_.dtype(); }

Array HoloInput::read(std::int64_t first, std::int64_t count) const {
  if (!reader_)
    return copy_to(ArrayView(field_).part({{channel_.value_or(first), 0, 0}, {count, size_.row, size_.col}}),
                   Device::cpu());
  if (frames_.size() > 1) return read_files(first, count);
  return read_planes(
      *reader_, channels_ > 1 && !channel_ ? std::nullopt : std::optional<std::int64_t>(channel_.value_or(0)),
      first, count);
}

Array HoloInput::read_files(std::int64_t first, std::int64_t count) const {
  Array planes({count, size_.row, size_.col}, dtype());
  auto* next = planes.data<std::byte>();
  for (const Input& frame : std::span(frames_).subspan(first, count)) {
    const Path& path = frame.name();
    const auto reader = open_frames([&](const io::OpenOptions& options) { return frame.open(options); });
    const io::ImageInfo& info = reader->info();
    if (frames_in(info) > 1)
      io::fail(path, "it holds {} frames, but each of several files holds one", frames_in(info));
    if (info.shape != reader_->info().shape || info.dtype != dtype())
      io::fail(path, "it is {} of {}, but {} is {} of {}", shape_text(info.shape), name_of(info.dtype),
               name(), shape_text(reader_->info().shape), name_of(dtype()));
    const Array own = read_planes(*reader, channel_.value_or(0), 0, 1);
    next = std::copy_n(own.data<std::byte>(), own.size() * size_of(dtype()), next);
  }
  return planes;
}

Array HoloInput::read_all() const {
  return count_ > 1 ? read(0, count_) : read(0, 1).reshaped(plane_shape());
}

void HoloInput::require_one_channel() const {
  require_usage(!has_channels_, "{} has several colours, so `channel` must take one", name());
}

Array HoloInput::read_other(const Input& other) {
  const Path& path = other.name();
  const auto reader = open_frames([&](const io::OpenOptions& options) { return job_.open(other, options); });
  const io::ImageInfo& info = reader->info();
  const std::int64_t channel = info.size('C') > 1 ? channel_.value_or(-1) : 0;
  if (channel < 0 || channel >= info.size('C'))
    io::fail(path, "it has {} colours, so `channel` must take one of them", info.size('C'));
  if (Shape{info.size('Y'), info.size('X')} != plane_shape())
    io::fail(path, "it is {}, but the planes of {} are {}", shape_text(info.shape), name(),
             shape_text(plane_shape()));
  return read_planes(*reader, channel, 0, frames_in(info));
}

RowCol<double> HoloInput::pitch() const {
  if (pitch_) return *pitch_;
  if (files_.config) return files_.config->pitch(size_);  // which names what it lacks
  throw UsageError(formatted("`pitch` is needed, as {} does not state it", name()));
}

std::vector<double> HoloInput::wavelengths() const {
  if (wavelengths_.empty() && files_.config && channels_ == 1) return {files_.config->positive("wavelength")};
  require_usage(!wavelengths_.empty(), "`wavelength` is needed{}, as {} does not state it",
                has_channels_ ? " for each colour" : "", name());
  return wavelengths_;
}

holography::Optics HoloInput::optics() const { return {pitch(), wavelengths()[0], index_, source_distance_}; }

Json HoloInput::json() const {
  const holography::Optics own = optics();
  return {{"input_pitch", {own.pitch.row, own.pitch.col}},
          {"wavelength", has_channels_ ? Json(wavelengths_) : Json(own.wavelength)},
          {"index", index_},
          {"critical_distance", own.critical_distance(plane_shape())},
          {"depth_of_field", own.depth_of_field()}};
}

std::string HoloInput::sampling_text() const {
  return formatted("sampling  a critical distance of {}, and a depth of field of {}",
                   length_text(optics().critical_distance(plane_shape())),
                   length_text(optics().depth_of_field()));
}

}  // namespace wavefold::workflows::holo
