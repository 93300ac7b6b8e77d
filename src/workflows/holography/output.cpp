#include "workflows/holography/output.hpp"

#include <map>

#include "io/stores.hpp"
#include "io/whole_images.hpp"

namespace wavefold::workflows::holo {
namespace {

std::vector<Path> files_of(const Path& path, std::int64_t channels) {
  return io::is_hologram_file(path) ? io::HologramWriter::files_of(path, channels) : std::vector{path};
}

}  // namespace

DType dtype_for(holography::Form form, DType input) {
  const bool is_double = input == DType::float64 || input == DType::complex128;
  if (form == holography::Form::complex) return is_double ? DType::complex128 : DType::complex64;
  return is_double ? DType::float64 : DType::float32;
}

HoloOutput::Layout layout_like(const HoloInput& input, std::int64_t planes, const Shape& size, DType dtype) {
  HoloOutput::Layout layout{size,
                            "YX",
                            dtype,
                            input.known_pitch(),
                            input.known_wavelengths(),
                            {},
                            input.has_further_optics(),
                            input.frame_interval(),
                            input.ohc_x()};
  if (planes > 1) {
    layout.shape.insert(layout.shape.begin(), planes);
    layout.axes.insert(0, input.has_channels() ? "C" : "T");
  }
  return layout;
}

holography::Form form_for(const Path& output, std::optional<holography::Form> given) {
  const bool is_real = io::is_picture_file(output) || io::extension_of(output).starts_with(".tif");
  return given.value_or(is_real ? holography::Form::amplitude : holography::Form::complex);
}

HoloOutput::HoloOutput(Job& job, const Path& path, Layout layout)
    : path_(path),
      files_(files_of(path, layout.axes == "CYX" ? layout.shape[0] : 1)),
      layout_(std::move(layout)),
      writer_(start(job)) {}

io::Writer HoloOutput::start(Job& job) {
  const bool holds_doubles =
      path_.empty() || io::extension_of(path_) == ".npy" || io::extension_of(path_.stem()) == ".ome";
  if (layout_.dtype == DType::float64 && !holds_doubles) layout_.dtype = DType::float32;
  const RowCol<double> pitch = layout_.pitch.value_or(RowCol<double>{});
  io::ImageInfo info{.shape = layout_.shape,
                     .axes = layout_.axes,
                     .dtype = layout_.dtype,
                     .voxel_size = {0, pitch.row, pitch.col},
                     .frame_interval = layout_.frame_interval,
                     .channel_names = layout_.channel_names};
  info.set_wavelengths(layout_.wavelengths);
  if (std::ssize(info.optics) != info.size('C')) info.optics.clear();
  if (path_.empty()) return job.start_in_memory(info);
  std::unique_ptr<io::Store> whole = io::start_planes(job.outputs, path_, info, layout_.ohc_x);
  if (layout_.has_further_optics && io::is_hologram_file(path_))
    job.warn(
        formatted("{} cannot hold `index` or `source_distance`, so give them again where it is read", path_));
  if (!whole && layout_.may_have_gaps)
    return {io::start_image(job.outputs, path_, info, {}, {}), info, path_};
  return whole ? io::Writer(io::only_finite(std::move(whole), path_), info, path_)
               : job.start_image(path_, info);
}

void HoloOutput::check(Job& job, const Path& path) {
  if (path.empty()) return;
  for (const Path& file : files_of(path, 1)) job.outputs.try_place(file);
}

void HoloOutput::write(std::int64_t first, const Array& planes, std::int64_t step) {
  const Array typed = planes.dtype() == layout_.dtype ? planes : to_host(planes);
  const Shape size(layout_.shape.end() - 2, layout_.shape.end());
  const std::int64_t bytes = element_count(size) * size_of(layout_.dtype);
  const std::int64_t count = planes.size() / element_count(size);
  for (std::int64_t i = 0; i < count; ++i) {
    std::map<char, std::int64_t> at;
    std::int64_t rest = first + i * step;
    for (auto axis = std::ssize(layout_.axes) - 3; axis >= 0; rest /= layout_.shape[axis--])
      at[layout_.axes[axis]] = rest % layout_.shape[axis];
    const bool has_depth = at.contains('Z');
    writer_.write(
        {at['T'], at['C']},
        {typed.data<std::byte>() + i * bytes, layout_.dtype, has_depth ? Shape{1, size[0], size[1]} : size},
        has_depth ? Shape{at['Z'], 0, 0} : Shape{});
  }
}

std::string HoloOutput::summary() const {
  std::string files;
  for (const Path& file : files_) files += (files.empty() ? "" : ", ") + file.string();
  const bool is_stretched = io::is_picture_file(path_) && layout_.dtype != DType::uint8;
  return formatted(
      "Wrote {} ({} {}, {}{})", path_.empty() ? "the result" : files, layout_.axes, shape_text(layout_.shape),
      is_stretched ? "stretched to 8 bits" : name_of(layout_.dtype),
      layout_.pitch ? ", with a pitch of " + voxel_size_text({layout_.pitch->row, layout_.pitch->col}) : "");
}

Json HoloOutput::json() const {
  return {{"output", workflows::json_of(path_)},
          {"shape", layout_.shape},
          {"axes", layout_.axes},
          {"dtype", name_of(layout_.dtype)},
          {"pitch", workflows::json_of(layout_.pitch)}};
}

}  // namespace wavefold::workflows::holo
