#include "cli/holo/input.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <iomanip>

#include "core/memory.hpp"
#include "engine/lengths.hpp"

namespace wavefold::cli {
namespace {

std::int64_t frames_in(const io::ImageInfo& info) { return info.size('T') * info.size('Z'); }

/// By `open(options)`. An array with 3 or 4 along its last axis has its colours there.
template <class Open>
std::unique_ptr<io::Reader> open_frames(const Open& open) {
  auto reader = open({});
  const Shape& shape = reader->info().shape;
  const bool has_colors_last = reader->info().axes == "ZYX" && shape[2] >= 3 && shape[2] <= 4 && shape[0] > 4;
  return has_colors_last ? open({.axes = "YXC"}) : std::move(reader);
}

/// Some frames of a channel, or if none is named, the channels of the only frame.
Array read_planes(const io::Reader& reader, std::optional<std::int64_t> channel, std::int64_t first,
                  std::int64_t count) {
  const io::ImageInfo& info = reader.info();
  const std::int64_t bytes = info.size('Y') * info.size('X') * size_of(info.dtype);
  require_memory(Device::cpu(), static_cast<double>(count * bytes),
                 concat("reading ", reader.files()[0].string()));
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
  return concat(std::setprecision(4), micrometers / unit, name);
}

holography::Interval interval_from(std::string_view text) {
  const std::vector<double> ends = list_of(length_from)(text);
  require(ends.size() == 2 && ends[0] != ends[1], "two different lengths are needed, as in 5um,30um, not \"",
          text, "\"");
  return {ends[0], ends[1]};
}

HoloInput::HoloInput(Job& job, Arguments& arguments) : job_(job) {
  job.takes_complex = true;
  arguments.add(
      "FILE", "",
      "TIFF, PNG, BMP or .npy, or one such file for each frame; or Openholo's .ohc, NAME_re.bmp or "
      "NAME_re.bin",
      [this](const std::string& text) { paths_.push_back(path_from(text)); }, Arguments::Count::list);
}

void HoloInput::declare_optics(Arguments& arguments) {
  arguments.heading("The optics, where the file does not have them");
  arguments.option("--pitch", "LENGTH|DY,DX", "Of the pixels, as in 3.45um", pitch_,
                   [](std::string_view text) {
                     const std::vector<double> lengths = list_of(positive_length_from)(text);
                     require(lengths.size() <= 2, "one length or DY,DX is needed, not \"", text, "\"");
                     return RowCol<double>{lengths.front(), lengths.back()};
                   });
  arguments.option("--magnification", "NUMBER", "Of the microscope, which divides the pitch", magnification_,
                   positive_from);
  arguments.option("--wavelength", "LENGTH,...", "In vacuum, as in 633nm; one for each colour", wavelengths_,
                   list_of(positive_length_from));
  arguments.option("--index", "NUMBER", "The medium's refractive index; by default 1", index_, positive_from);
  arguments.option("--source-distance", "LENGTH",
                   "From a point source to the sensor; by default the beam is collimated", source_distance_,
                   positive_length_from);
  arguments.option("--config", "FILE.xml", "Openholo's settings; by default a pair's NAME.xml", config_path_,
                   path_from);
  arguments.option("--channel", "N", "Takes one colour, from 0 for red", channel_, index_from);
  arguments.flag("--keep-mean", "Leaves the parts of a BMP pair with their offsets", files_.keeps_mean);
}

void HoloInput::open() {
  require_usage(!paths_.empty(), "FILE is required");
  require_usage(pitch_ || !magnification_, "--magnification divides the camera's --pitch, so it needs that");
  require_usage(paths_.size() == 1 || std::ranges::none_of(paths_, io::is_hologram_file),
                "Openholo's files come one at a time, and either name stands for a pair");
  path_ = paths_[0];
  for (const Path& path : paths_) job_.protect(path);
  const bool is_hologram = io::is_hologram_file(path_);
  if (is_hologram && config_path_.empty()) config_path_ = io::config_beside(path_).value_or(Path());
  if (!config_path_.empty()) {
    job_.protect(config_path_);
    files_.config.emplace(config_path_);
  }
  is_hologram ? open_hologram() : open_image();
  if (channel_ >= channels_)
    io::fail(path_, "it has ", counted(channels_, "channel"), ", so --channel cannot be ",
             channel_.value_or(0));
  has_channels_ = channels_ > 1 && !channel_;
  if (has_channels_ && count_ > 1) require_one_channel();
  if (has_channels_) count_ = channels_;
  settle_optics();
}

void HoloInput::open_image() {
  reader_ = open_frames([&](const io::OpenOptions& options) { return job_.open(path_, options); });
  const io::ImageInfo& info = reader_->info();
  if (std::min(info.size('Y'), info.size('X')) < 2 ||
      std::max(info.size('Y'), info.size('X')) > engine::kLongestAxis)
    io::fail(path_, "it is ", shape_text(info.shape), ", but planes of at least 2x2 pixels are needed");
  size_ = {static_cast<int>(info.size('Y')), static_cast<int>(info.size('X'))};
  channels_ = info.size('C');
  count_ = paths_.size() > 1 ? std::ssize(paths_) : frames_in(info);
  if (info.voxel_size[1] > 0 && info.voxel_size[2] > 0) own_pitch_ = {info.voxel_size[1], info.voxel_size[2]};
}

void HoloInput::open_hologram() {
  const io::Hologram hologram = io::read_hologram(path_, files_);
  for (const Path& file : hologram.files) job_.protect(file);
  const engine::Extent size = engine::extent_of(hologram.field.shape());
  field_ = hologram.field.reshaped(engine::shape_of(size, 3));
  size_ = {size.y, size.x};
  channels_ = size.z;
  if (hologram.pitch) own_pitch_ = *hologram.pitch * kMicrometersPerMeter;
  for (const double wavelength : hologram.wavelengths)
    own_wavelengths_.push_back(wavelength * kMicrometersPerMeter);
}

/// The command line comes first, then the XML file, and then the image.
void HoloInput::settle_optics() {
  const auto& config = files_.config;
  if (!pitch_ && config && config->has("height") && config->has("width"))
    pitch_ = config->pitch(size_, job_.execution.warning) * kMicrometersPerMeter;
  if (!pitch_) pitch_ = own_pitch_;
  if (pitch_) pitch_ = *pitch_ / magnification_.value_or(1);
  if (config && config->has("wavelength_num") &&
      config->number("wavelength_num") != static_cast<double>(channels_))
    job_.warn(concat(config_path_.string(), ": it states ", config->number("wavelength_num"),
                     " wavelengths, but the image's own ", channels_, " is used"));
  if (wavelengths_.empty() && channels_ == 1 && config && config->has("wavelength"))
    wavelengths_ = {config->positive("wavelength") * kMicrometersPerMeter};
  if (wavelengths_.empty()) wavelengths_ = own_wavelengths_;
  if (channel_ && std::ssize(wavelengths_) == channels_) wavelengths_ = {wavelengths_[*channel_]};
  // An array's first axis has no name, but a wavelength for each plane makes it the colours.
  if (count_ > 1 && std::ssize(wavelengths_) == count_) has_channels_ = true;
  const std::int64_t wanted = has_channels_ ? count_ : 1;
  require_usage(wavelengths_.empty() || std::ssize(wavelengths_) == wanted,
                concat(path_.string(), " has ", counted(wanted, "colour"), ", but --wavelength gives ",
                       wavelengths_.size(), wanted > 1 ? "; --channel takes one" : ""));
}

DType HoloInput::dtype() const { return reader_ ? reader_->info().dtype : field_.dtype(); }

Array HoloInput::read(std::int64_t first, std::int64_t count) const {
  if (!reader_)
    return copy_to(ArrayView(field_).part({{channel_.value_or(first), 0, 0}, {count, size_.row, size_.col}}),
                   Device::cpu());
  if (paths_.size() > 1) return read_files(first, count);
  return read_planes(
      *reader_, channels_ > 1 && !channel_ ? std::nullopt : std::optional<std::int64_t>(channel_.value_or(0)),
      first, count);
}

Array HoloInput::read_files(std::int64_t first, std::int64_t count) const {
  Array planes({count, size_.row, size_.col}, dtype());
  auto* next = planes.data<std::byte>();
  for (const Path& path : std::span(paths_).subspan(first, count)) {
    const auto reader = open_frames([&](const io::OpenOptions& options) { return io::open(path, options); });
    const io::ImageInfo& info = reader->info();
    if (frames_in(info) > 1)
      io::fail(path, "it holds ", frames_in(info), " frames, but each of several files holds one");
    if (info.shape != reader_->info().shape || info.dtype != dtype())
      io::fail(path, "it is ", shape_text(info.shape), " of ", name_of(info.dtype), ", but ", path_.string(),
               " is ", shape_text(reader_->info().shape), " of ", name_of(dtype()));
    const Array own = read_planes(*reader, channel_.value_or(0), 0, 1);
    next = std::copy_n(own.data<std::byte>(), own.size() * size_of(dtype()), next);
  }
  return planes;
}

Array HoloInput::read_all() const {
  return count_ > 1 ? read(0, count_) : read(0, 1).reshaped(plane_shape());
}

void HoloInput::require_one_channel() const {
  require_usage(!has_channels_, concat(path_.string(), " has several colours, so --channel must take one"));
}

Array HoloInput::read_other(const Path& path) {
  const auto reader = open_frames([&](const io::OpenOptions& options) { return job_.open(path, options); });
  const io::ImageInfo& info = reader->info();
  const std::int64_t channel = info.size('C') > 1 ? channel_.value_or(-1) : 0;
  if (channel < 0 || channel >= info.size('C'))
    io::fail(path, "it has ", info.size('C'), " colours, so --channel must take one of them");
  if (Shape{info.size('Y'), info.size('X')} != plane_shape())
    io::fail(path, "it is ", shape_text(info.shape), ", but the planes of ", path_.string(), " are ",
             shape_text(plane_shape()));
  return read_planes(*reader, channel, 0, frames_in(info));
}

RowCol<double> HoloInput::pitch() const {
  if (pitch_) return *pitch_;
  if (files_.config) return files_.config->pitch(size_);  // which names what it lacks
  throw UsageError(concat("--pitch is needed, as ", path_.string(), " does not state it"));
}

std::vector<double> HoloInput::wavelengths() const {
  if (wavelengths_.empty() && files_.config && channels_ == 1) return {files_.config->positive("wavelength")};
  require_usage(!wavelengths_.empty(),
                concat("--wavelength is needed", has_channels_ ? " for each colour" : "", ", as ",
                       path_.string(), " does not state it"));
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
  return concat("sampling  a critical distance of ", length_text(optics().critical_distance(plane_shape())),
                ", and a depth of field of ", length_text(optics().depth_of_field()));
}

}  // namespace wavefold::cli
