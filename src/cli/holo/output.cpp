#include "cli/holo/output.hpp"

#include <cstring>
#include <map>

#include "io/pictures.hpp"

namespace wavefold::cli {
namespace {

std::string extension_of(const Path& path) { return lowercase(path.extension().string()); }

}  // namespace

bool is_picture(const Path& path) {
  return !io::is_hologram_file(path) && (extension_of(path) == ".png" || extension_of(path) == ".bmp");
}

DType dtype_for(holography::Form form, DType input) {
  const bool is_double = input == DType::float64 || input == DType::complex128;
  if (form == holography::Form::complex) return is_double ? DType::complex128 : DType::complex64;
  return is_double ? DType::float64 : DType::float32;
}

HoloOutput::Layout layout_like(const HoloInput& input, std::int64_t planes, const Shape& size, DType dtype) {
  HoloOutput::Layout layout{
      size, "YX", dtype, input.known_pitch(), input.known_wavelengths(), {}, input.has_further_optics()};
  if (planes > 1) {
    layout.shape.insert(layout.shape.begin(), planes);
    layout.axes.insert(0, input.has_channels() ? "C" : "T");
  }
  return layout;
}

holography::Form form_for(const Path& output, std::optional<holography::Form> given) {
  const bool is_real = is_picture(output) || extension_of(output).starts_with(".tif");
  return given.value_or(is_real ? holography::Form::amplitude : holography::Form::complex);
}

HoloOutput::HoloOutput(Job& job, const Path& path, Layout layout) : path_(path), layout_(std::move(layout)) {
  if (path.empty()) return;
  const std::int64_t channels = layout_.axes == "CYX" ? layout_.shape[0] : 1;
  const bool is_one_image = layout_.axes == "YX" || layout_.axes == "CYX";
  const std::string contents =
      concat(layout_.axes, " ", shape_text(layout_.shape), " of ", name_of(layout_.dtype));
  if (io::is_hologram_file(path)) {
    if (!is_one_image || !is_complex(layout_.dtype))
      io::fail(path, "it holds one complex field, not ", contents,
               "; use .npy, or if those are colours, give a --wavelength for each");
    if (layout_.has_further_optics)
      job.warn(path.string() +
               " cannot hold --index or --source-distance, so give them again where it is read");
    for (const Path& file : io::HologramWriter::files_of(path, channels)) job.claim(file);
    hologram_.emplace(path, channels, job.overwrite);
  } else if (is_picture(path)) {
    if (!is_one_image || is_complex(layout_.dtype) || (channels != 1 && channels != 3))
      io::fail(path, "it holds one real image, not ", contents,
               "; use .npy or .tif, or NAME_re.bmp for a complex pair");
    if (const std::string reason = io::pictures_unavailable_reason(); !reason.empty()) io::fail(path, reason);
    job.claim(path);
    picture_.emplace(path, job.overwrite);
  } else {
    const bool holds_doubles = extension_of(path) == ".npy" || extension_of(path.stem()) == ".ome";
    if (layout_.dtype == DType::float64 && !holds_doubles) layout_.dtype = DType::float32;
    const RowCol<double> pitch = layout_.pitch.value_or(RowCol<double>{});
    job.claim(path);
    image_.emplace(path,
                   io::ImageInfo{.shape = layout_.shape,
                                 .axes = layout_.axes,
                                 .dtype = layout_.dtype,
                                 .voxel_size = {0, pitch.row, pitch.col},
                                 .channel_names = layout_.channel_names},
                   job.overwrite);
  }
  if (!image_) whole_ = Array(layout_.shape, layout_.dtype);
}

void HoloOutput::check(Job& job, const Path& path) {
  if (path.empty()) return;
  for (const Path& file :
       io::is_hologram_file(path) ? io::HologramWriter::files_of(path, 1) : std::vector{path}) {
    job.require_not_an_input(file);
    const io::PendingFile trial(file, job.overwrite);
  }
}

void HoloOutput::write(std::int64_t first, const Array& planes, std::int64_t step) {
  if (path_.empty()) return;
  const Array typed = planes.dtype() == layout_.dtype ? planes : to_host(planes);
  const Shape size(layout_.shape.end() - 2, layout_.shape.end());
  const std::int64_t bytes = element_count(size) * size_of(layout_.dtype);
  const std::int64_t count = planes.size() / element_count(size);
  for (std::int64_t i = 0; i < count; ++i) {
    if (!image_) {
      std::memcpy(whole_.data<std::byte>() + (first + i * step) * bytes, typed.data<std::byte>() + i * bytes,
                  bytes);
      continue;
    }
    std::map<char, std::int64_t> at;
    std::int64_t rest = first + i * step;
    for (auto axis = std::ssize(layout_.axes) - 3; axis >= 0; rest /= layout_.shape[axis--])
      at[layout_.axes[axis]] = rest % layout_.shape[axis];
    const bool has_depth = at.contains('Z');
    image_->write(
        {at['T'], at['C']},
        {typed.data<std::byte>() + i * bytes, layout_.dtype, has_depth ? Shape{1, size[0], size[1]} : size},
        has_depth ? Shape{at['Z'], 0, 0} : Shape{});
  }
}

void HoloOutput::commit() {
  if (image_) image_->commit();
  if (hologram_) {
    io::Hologram hologram{.field = whole_, .wavelengths = layout_.wavelengths};
    if (layout_.pitch) hologram.pitch = *layout_.pitch / kMicrometersPerMeter;
    for (double& wavelength : hologram.wavelengths) wavelength /= kMicrometersPerMeter;
    hologram_->write(hologram);
    hologram_->commit();
  }
  if (picture_) {
    const engine::Extent size = engine::extent_of(layout_.shape);
    const std::string bytes =
        io::encode_picture(extension_of(path_) == ".png" ? io::PictureFormat::png : io::PictureFormat::bmp,
                           io::stretched(whole_), size.y, size.x);
    picture_->write(0, bytes.data(), std::ssize(bytes));
    picture_->commit();
  }
}

std::string HoloOutput::summary() const {
  std::string files;
  for (const Path& file : hologram_ ? io::HologramWriter::files_of(path_, engine::extent_of(layout_.shape).z)
                                    : std::vector{path_})
    files += (files.empty() ? "" : ", ") + file.string();
  return concat(
      "Wrote ", files, " (", layout_.axes, " ", shape_text(layout_.shape), ", ",
      picture_ && layout_.dtype != DType::uint8 ? "stretched to 8 bits" : name_of(layout_.dtype),
      layout_.pitch ? ", with a pitch of " + voxel_size_text({layout_.pitch->row, layout_.pitch->col}) : "",
      ")");
}

Json HoloOutput::json() const {
  return {{"output", path_.empty() ? Json() : Json(path_.string())},
          {"shape", layout_.shape},
          {"axes", layout_.axes},
          {"dtype", name_of(layout_.dtype)},
          {"pitch", layout_.pitch ? Json{layout_.pitch->row, layout_.pitch->col} : Json()}};
}

}  // namespace wavefold::cli
