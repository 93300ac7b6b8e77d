#include "workflows/job.hpp"

#include <algorithm>

#include "core/devices.hpp"
#include "core/memory.hpp"
#include "io/axes.hpp"
#include "io/stores.hpp"
#include "io/views.hpp"
#include "io/whole_images.hpp"
#include "workflows/selection.hpp"
#include "workflows/stored_parts.hpp"

namespace wavefold::workflows {

io::ImageInfo calibrated(io::ImageInfo info, const ImageOptions& options) {
  std::ranges::copy_backward(options.voxel_size, info.voxel_size.end());
  return info;
}

Job::Job(const Execution& given, OptionTable table, StageCallback progress)
    : execution(given), table_(std::move(table)), progress_(std::move(progress)), warning_(given.warning) {
  execution.warning = [this](const std::string& message) { warn(message); };
  table_.check();
}

void Job::take_role(const ClusterRole& role) {
  if (role.cluster || role.assignment) parts_ = std::make_shared<StoredParts>(*this, role);
}

Sharing* Job::sharing() const { return parts_.get(); }

std::shared_ptr<const io::Reader> Job::open(const Input& input, io::OpenOptions options) {
  require_usage(!input.empty(), "an input image is missing");
  options.warning = execution.warning;
  protect(input.path());
  auto reader = input.open(options);
  if (const DType dtype = reader->info().dtype; is_complex(dtype) && !takes_complex)
    throw ArgumentError(
        formatted("{}: its type is {}, but real numbers are needed", input.name(), name_of(dtype)));
  io::protect(outputs, *reader);
  return reader;
}

std::shared_ptr<const io::Reader> Job::open_chosen(const Input& input, const ImageOptions& options) {
  const auto reader = open(input, options.open);
  const io::ImageInfo& info = reader->info();
  offered_channels = info.size('C');
  picked_channels = chosen_channels(options, offered_channels, info.channel_names, input.name());
  return io::selected(reader, chosen_times(options, info.size('T'), input.name()), picked_channels);
}

std::shared_ptr<const io::Reader> Job::open_as_stack(const Input& input, int most_channels,
                                                     io::OpenOptions options) {
  auto reader = open(input, options);
  options.axes = io::axes_as_stack(reader->info(), most_channels);
  return options.axes == reader->info().axes ? reader : open(input, options);
}

io::Writer Job::start_in_memory(const io::ImageInfo& info) {
  require_memory(Device::cpu(), static_cast<double>(element_count(info.shape) * size_of(info.dtype)),
                 formatted("without an `output`, a result of {} voxels", shape_text(info.shape)));
  const Array result(info.shape, info.dtype);
  keep("result", result);
  return {io::only_finite(io::store_in(result), output_text()), info, output_text()};
}

io::Writer Job::start_image(const Path& path, const io::ImageInfo& info, const io::WriteOptions& options,
                            std::string_view role) {
  return {io::only_finite(io::start_image(outputs, path, info, options, role), path,
                          resolve_threads(execution.threads)),
          info, path};
}

io::Writer Job::start_output(const io::ImageInfo& info, const io::WriteOptions& options) {
  if (io::extension_of(output).starts_with(".tif") && !outputs.is_input(output) &&
      outputs.is_input(std::filesystem::absolute(output).parent_path()))
    io::fail(output, "it would become a plane of the input folder");
  io::Writer writer = output.empty() ? start_in_memory(info) : start_image(output, info, options);
  start_plot();
  return writer;
}

void Job::start_plot() {
  if (!plot_path.empty() && !plots()) plot_file_ = &outputs.add_file(plot_path);
}

void Job::plot(const std::string& svg) const {
  if (plots()) plot_file_->write(svg);
}

ProgressCallback Job::progress(std::string_view activity) const {
  return [this, activity = std::string(activity)](int done, int total) {
    show(activity, total > 0 ? 1.0 * done / total : 0);
  };
}

void Job::warn(const std::string& message) {
  const std::scoped_lock lock(warnings_mutex_);
  if (warnings_.insert(message).second && warning_) warning_(message);
}

std::set<std::string> Job::take_warnings() {
  const std::scoped_lock lock(warnings_mutex_);
  return std::exchange(warnings_, {});
}

Report Job::finish(Json results, std::string summary) {
  outputs.commit();
  if (parts_) parts_->remove();
  if (!plot_path.empty()) results["plot"] = plot_path.string();
  for (const Option& option : table_) {
    const bool names_file =
        option.kind.placeholder.starts_with("FILE") || option.kind.type == Kind::Type::path;
    if (results.contains(option.name) || option.name == "overwrite" ||
        (names_file && option.value().is_none()))
      continue;
    results[option.name] = json_of(option.value());
  }
  for (const std::string& message : warnings_) results["warnings"].push_back(with_plain_keywords(message));
  report_.warnings.assign(warnings_.begin(), warnings_.end());
  report_.values = std::move(results);
  report_.summary = std::move(summary);
  return std::move(report_);
}

}  // namespace wavefold::workflows
