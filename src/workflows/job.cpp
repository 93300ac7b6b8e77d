#include "workflows/job.hpp"

#include <algorithm>

#include "core/memory.hpp"
#include "io/whole_images.hpp"

namespace wavefold::workflows {

std::string axes_as_stack(const io::ImageInfo& info, int most_channels) {
  std::string axes = info.axes;
  const bool has_many_channels = info.size('C') > most_channels && axes.find('C') < axes.find('Y');
  if (info.size('Z') > 1 || (info.size('T') == 1 && !has_many_channels)) return axes;
  const char planes = info.size('T') > 1 ? 'T' : 'C';
  std::ranges::replace(axes, 'Z', planes);
  axes[info.axes.find(planes)] = 'Z';
  return axes;
}

io::ImageInfo calibrated(io::ImageInfo info, const ImageOptions& options) {
  std::ranges::copy_backward(options.voxel_size, info.voxel_size.end());
  return info;
}

Job::Job(const Execution& given, OptionTable table, StageCallback progress)
    : execution(given), table_(std::move(table)), progress_(std::move(progress)), warning_(given.warning) {
  execution.warning = [this](const std::string& message) { warn(message); };
  table_.check();
}

std::shared_ptr<const io::Reader> Job::open(const Input& input, io::OpenOptions options) {
  require_usage(!input.empty(), "an input image is missing");
  options.warning = execution.warning;
  auto reader = input.open(options);
  if (const DType dtype = reader->info().dtype; is_complex(dtype) && !takes_complex)
    throw ArgumentError(
        formatted("{}: its type is {}, but real numbers are needed", input.name(), name_of(dtype)));
  inputs_.insert(input.path());
  inputs_.insert(reader->files().begin(), reader->files().end());
  return reader;
}

std::shared_ptr<const io::Reader> Job::open_as_stack(const Input& input, int most_channels,
                                                     io::OpenOptions options) {
  auto reader = open(input, options);
  options.axes = axes_as_stack(reader->info(), most_channels);
  return options.axes == reader->info().axes ? reader : open(input, options);
}

void Job::require_not_an_input(const Path& path) const {
  io::require_not_an_input(path, {inputs_.begin(), inputs_.end()});
}

void Job::claim(const Path& path) {
  if (path.empty()) return;
  require_not_an_input(path);
  std::error_code unknown;
  if (!outputs_.insert(std::filesystem::weakly_canonical(std::filesystem::absolute(path), unknown)).second &&
      !unknown)
    io::fail(path, "two outputs have this name");
}

TextOutput::TextOutput(Job& job, const Path& path) {
  job.claim(path);
  if (!path.empty()) file_.emplace(path, job.overwrite);
}

io::Writer Job::start_in_memory(const io::ImageInfo& info) {
  require_memory(Device::cpu(), static_cast<double>(element_count(info.shape) * size_of(info.dtype)),
                 formatted("without an `output`, a result of {} voxels", shape_text(info.shape)));
  const Array result(info.shape, info.dtype);
  keep("result", result);
  return {io::store_in(result), info, output_text()};
}

io::Writer Job::start_output(const io::ImageInfo& info) {
  claim(output);
  std::error_code absent;
  const auto holds_output = [&](const Path& input) {
    return std::filesystem::equivalent(std::filesystem::absolute(output).parent_path(), input, absent);
  };
  if (!output.empty() && io::extension_of(output) != ".npy" && std::ranges::any_of(inputs_, holds_output))
    io::fail(output, "it would become a plane of the input folder");
  start_plot();
  return output.empty() ? start_in_memory(info) : io::Writer(output, info, overwrite);
}

void Job::start_plot() {
  if (plot_path.empty() || plot_file_) return;
  claim(plot_path);
  plot_file_.emplace(plot_path, overwrite);
}

void Job::plot(const std::string& svg) {
  if (!plot_file_) return;
  plot_file_->write(svg);
  plot_file_->commit();
}

ProgressCallback Job::progress(std::string_view activity) const {
  return [this, activity](int done, int total) { show(activity, total > 0 ? 1.0 * done / total : 0); };
}

void Job::warn(const std::string& message) {
  const std::scoped_lock lock(warnings_mutex_);
  if (warnings_.insert(message).second && warning_) warning_(message);
}

Report Job::finish(Json results, std::string summary) {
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
  report_.values = std::move(results);
  report_.summary = std::move(summary);
  return std::move(report_);
}

}  // namespace wavefold::workflows
