#include "cli/job.hpp"

#include <malloc.h>

#include <algorithm>
#include <iostream>

#include "core/devices.hpp"
#include "io/pictures.hpp"

namespace wavefold::cli {

Json json_of(const io::ImageInfo& info) {
  Json voxel_size;
  for (auto axis = 3 - info.volume_shape().size(); axis < 3 && std::ranges::max(info.voxel_size) > 0;
       ++axis) {
    voxel_size.push_back(info.voxel_size.at(axis) > 0 ? Json(info.voxel_size.at(axis)) : Json());
  }
  return {
      {"shape", info.shape}, {"dtype", name_of(info.dtype)}, {"axes", info.axes}, {"voxel_size", voxel_size}};
}

Json json_of(const PlanInfo& info) {
  const auto unless_empty = [](const Shape& shape) { return shape.empty() ? Json() : Json(shape); };
  Json workers = Json::array();
  for (const Device device : info.workers) workers.push_back(device.name());
  return {{"device", info.device.name()},
          {"path", info.path},
          {"padded_shape", info.padded_shape},
          {"workers", workers},
          {"blocks", info.blocks},
          {"block", unless_empty(info.block)},
          {"approximate", !info.overlap.empty()},
          {"overlap", unless_empty(info.overlap)}};
}

Job::Job() {
  execution.warning = [this](const std::string& message) { warn(message); };
}

void Job::declare_image_options(Arguments& arguments) {
  arguments.heading("The image");
  arguments.option("--voxel-size", "Z,Y,X", "Replaces the file's, as in 300nm,130nm,130nm", voxel_size_,
                   voxel_size_from);
  arguments.option("--axes", "LETTERS", "Replaces the file's, as in TYX for a stack that is a movie",
                   open_options_.axes, std::identity{});
  arguments.option("--dataset", "NAME", "Which image of an HDF5 or netCDF file", open_options_.dataset,
                   std::identity{});
  arguments.option("--series", "N", "Which image of an OME-TIFF with several, from 0", open_options_.series,
                   index_from);
}

void Job::declare_execution(Arguments& arguments, Parts parts) {
  const bool shares = parts != Parts::none;
  arguments.heading("Where it runs");
  arguments.add(
      "--device", shares ? "NAME,..." : "NAME",
      concat("auto (a GPU if one works), cpu, cuda or cuda:N", shares ? "; a list shares the work" : ""),
      [this, shares](const std::string& names) {
        execution.device = shares ? Device{} : Device::parse(names);
        execution.set_devices(names);
      });
  arguments.option("--threads", "N", "By default every usable core", execution.threads,
                   [](std::string_view text) { return resolve_threads(index_from(text)); });
  if (!shares) return;
  declare_memory_limit(arguments);
  arguments.option("--gpu-memory-limit", "SIZE", "On each GPU; by default what is free",
                   execution.gpu_memory_limit, bytes_from);
  if (parts != Parts::blocks) return;
  arguments.option("--block", "Z,Y,X", "The largest block or tile, halo included; by default it is chosen",
                   execution.block, shape_from);
}

void Job::declare_memory_limit(Arguments& arguments) {
  arguments.option("--memory-limit", "SIZE", "On the host, as in 8GB; by default what is free",
                   execution.memory_limit, [](std::string_view text) {
#ifdef M_MMAP_THRESHOLD
                     mallopt(M_MMAP_THRESHOLD,
                             1 << 18);  // else each thread keeps the buffers that it has freed
#endif
                     return bytes_from(text);
                   });
}

void Job::declare_output(Arguments& arguments) {
  arguments.option("--output,-o", "FILE", "The result: .tif (for ImageJ), .ome.tif, .mrc or .npy", output,
                   path_from, Arguments::Count::required);
}

void Job::declare_reporting(Arguments& arguments, const std::string& picture) {
  arguments.heading("Reporting");
  if (!picture.empty()) {
    arguments.option("--plot", "FILE.svg", "Draws " + picture, plot_path,
                     [](std::string_view text) { return path_ending_in(".svg", text); });
    arguments.flag("--overwrite", "Replaces outputs that exist; an input is never replaced", overwrite);
  }
  arguments.flag("--json", "Prints the result and the settings as one JSON object", json_);
  arguments.flag("--quiet,-q", "Shows no progress", quiet_);
}

std::unique_ptr<io::Reader> Job::open(const Path& path, io::OpenOptions options) {
  options.warning = execution.warning;
  auto reader = io::open(path, options);
  if (is_complex(reader->info().dtype) && !takes_complex)
    io::fail(path, "its type is ", name_of(reader->info().dtype), ", but real numbers are needed");
  inputs_.insert(path);
  inputs_.insert(reader->files().begin(), reader->files().end());
  return reader;
}

io::ImageInfo Job::calibrated(io::ImageInfo info) const {
  for (std::size_t axis = 0; voxel_size_ && axis < 3; ++axis) {
    if (voxel_size_->at(axis) > 0) info.voxel_size.at(axis) = voxel_size_->at(axis);
  }
  return info;
}

void Job::require_not_an_input(const Path& path) const {
  std::error_code absent;
  const auto is_same = [&](const Path& input) { return std::filesystem::equivalent(path, input, absent); };
  if (std::ranges::any_of(inputs_, is_same)) io::fail(path, "it is an input, which an output never replaces");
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

io::Writer Job::start_output(const io::ImageInfo& info) {
  claim(output);
  std::error_code absent;
  const auto holds_output = [&](const Path& input) {
    return std::filesystem::equivalent(std::filesystem::absolute(output).parent_path(), input, absent);
  };
  if (lowercase(output.extension().string()) != ".npy" && std::ranges::any_of(inputs_, holds_output))
    io::fail(output, "it would become a plane of the input folder");
  start_plot();
  return {output, info, overwrite};
}

void Job::start_plot() {
  if (plot_path.empty() || plot_file_) return;
  if (const std::string reason = io::pictures_unavailable_reason(); !reason.empty())
    io::fail(plot_path, reason);
  claim(plot_path);
  plot_file_.emplace(plot_path, overwrite);
}

void Job::plot(const std::string& svg) {
  if (!plot_file_) return;
  plot_file_->write(0, svg.data(), std::ssize(svg));
  plot_file_->commit();
}

void Job::warn(const std::string& message) {
  const std::scoped_lock lock(warnings_mutex_);
  if (warnings_.insert(message).second) print_notice("warning: " + message);
}

void Job::finish(Json report, const std::string& summary) {
  if (!plot_path.empty()) report["plot"] = plot_path.string();
  if (!warnings_.empty()) report["warnings"] = warnings_;
  std::cout << (json_ ? report.dump(-1, ' ', false, Json::error_handler_t::replace) : summary) << '\n';
  if (!std::cout.flush()) throw FileError("cannot write to the standard output");
}

}  // namespace wavefold::cli
