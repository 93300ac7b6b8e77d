#pragma once

#include <mutex>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>

#include "cli/arguments.hpp"
#include "cli/figure.hpp"
#include "cli/progress.hpp"
#include "cli/values.hpp"
#include "io/file.hpp"
#include "wavefold/convolve.hpp"
#include "wavefold/io.hpp"

namespace wavefold::cli {

using Json = nlohmann::ordered_json;

template <class T>
Json json_of(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

/// `shape`, `dtype`, `axes` and `voxel_size` (in micrometres, null where it is unknown).
Json json_of(const io::ImageInfo& info);
/// `device`, `path`, `padded_shape`, `workers`, `blocks`, `block`, `approximate` and `overlap`.
Json json_of(const PlanInfo& info);

/// Runs `work`, and puts `subject` before the message of an `ArgumentError` from it.
template <class Work>
auto about(const std::string& subject, const Work& work) {
  try {
    return work();
  } catch (const ArgumentError& error) {
    throw ArgumentError(concat(subject, ": ", error.what()));
  }
}

/// What all commands do alike: their common options, warnings, safe outputs and the report.
class Job {
 public:
  Job();

  /// --axes, --series and --voxel-size, for `open_image`.
  void declare_image_options(Arguments& arguments);
  /// How a job is cut up.
  enum class Parts : std::uint8_t { none, strips, blocks };
  /// --device and --threads, the memory limits if the job has parts, and --block if those are blocks.
  void declare_execution(Arguments& arguments, Parts parts = Parts::blocks);
  void declare_memory_limit(Arguments& arguments);
  void declare_output(Arguments& arguments);
  /// --json and --quiet, and unless the command draws no `picture`, --plot and --overwrite.
  void declare_reporting(Arguments& arguments, const std::string& picture = "maximum projections");

  /// Opens an input, which no output may then replace.
  std::unique_ptr<io::Reader> open(const Path& path, io::OpenOptions options = {});
  std::unique_ptr<io::Reader> open_image(const Path& path) { return open(path, open_options_); }
  /// Notes another file that no output may replace.
  void protect(const Path& input) { inputs_.insert(input); }
  /// What the image says of itself, with the voxel size that the command line gives.
  [[nodiscard]] io::ImageInfo calibrated(io::ImageInfo info) const;

  /// Outputs start once the inputs are open and before the work, so that a bad one fails early.
  [[nodiscard]] io::Writer start_output(const io::ImageInfo& info);
  void start_plot();
  [[nodiscard]] bool plots() const { return plot_file_.has_value(); }
  void plot(const std::string& svg);
  void plot(const Figure& figure) {
    if (plots()) plot(figure.svg());
  }
  void require_not_an_input(const Path& path) const;
  /// Throws if an output would replace an input or another output.
  void claim(const Path& path);

  [[nodiscard]] Progress progress(std::string activity) const { return {std::move(activity), quiet_}; }
  /// Prints a warning, once.
  void warn(const std::string& message);
  [[nodiscard]] double seconds() const { return seconds_since(start_); }
  /// Prints `report` with --json, and else `summary`.
  void finish(Json report, const std::string& summary);

  Execution execution;
  Path output;
  Path plot_path;
  bool overwrite = false;
  bool takes_complex = false;  ///< Else `open` refuses complex images.

 private:
  Clock::time_point start_ = Clock::now();
  io::OpenOptions open_options_;
  std::optional<std::array<double, 3>> voxel_size_;
  bool json_ = false;
  bool quiet_ = false;
  std::set<Path> inputs_;
  std::set<Path> outputs_;
  std::optional<io::PendingFile> plot_file_;
  std::mutex warnings_mutex_;
  std::set<std::string> warnings_;
};

/// A text file that appears at `commit`. With no path it is dropped.
class TextOutput {
 public:
  TextOutput(Job& job, const Path& path);

  void write(const std::string& text) const {
    if (file_) file_->write(0, text.data(), std::ssize(text));
  }
  void commit() {
    if (file_) file_->commit();
  }

 private:
  std::optional<io::PendingFile> file_;
};

}  // namespace wavefold::cli
