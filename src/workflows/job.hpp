#pragma once

#include <mutex>
#include <optional>
#include <set>

#include "core/sharing.hpp"
#include "io/output_set.hpp"
#include "wavefold/options.hpp"
#include "wavefold/workflows/cluster.hpp"
#include "workflows/plots/figure.hpp"
#include "workflows/report.hpp"

namespace wavefold::workflows {

/// Runs `work`, and puts `subject` before the message of an `ArgumentError` from it that is about the data.
template <class Work>
auto with_context(const std::string& subject, const Work& work) {
  try {
    return work();
  } catch (const UsageError&) {
    throw;
  } catch (const ArgumentError& error) {
    throw ArgumentError(formatted("{}: {}", subject, error.what()));
  }
}

/// For `io::axes_as_stack`, where an image may have real channels.
inline constexpr int kMostUsualChannels = 4;

/// What the image says of itself, with the voxel size of the options.
io::ImageInfo calibrated(io::ImageInfo info, const ImageOptions& options);

class StoredParts;

/// What all workflows do alike: checking the options, warnings, safe outputs and the report.
class Job {
 public:
  /// `options` must outlive the job. The report has their values as they are at `finish`.
  template <class Options>
  Job(Options& options, const Execution& given, StageCallback progress)
      : Job(given, table_with_defaults(options), std::move(progress)) {
    if constexpr (requires { options.output; }) output = options.output;
    plot_path = options.plot;
    outputs.overwrite = options.overwrite;
    if constexpr (requires { options.role; }) take_role(options.role);
  }

  /// Null unless the job runs on a cluster.
  [[nodiscard]] Sharing* sharing() const;

  /// Opens an input, which no output may then replace.
  std::shared_ptr<const io::Reader> open(const Input& input, io::OpenOptions options = {});
  /// The same with only the channels and time points that the options pick.
  std::shared_ptr<const io::Reader> open_chosen(const Input& input, const ImageOptions& options);
  /// The same with the axes of `io::axes_as_stack`.
  std::shared_ptr<const io::Reader> open_as_stack(const Input& input, int most_channels,
                                                  io::OpenOptions options = {});
  /// Notes another file that no output may replace, before it is read.
  void protect(const Path& input) { outputs.protect(input); }

  /// Outputs start once the inputs are open and before the work, so that a bad one fails early. Without an
  /// `output`, this one fills the report's "result".
  [[nodiscard]] io::Writer start_output(const io::ImageInfo& info, const io::WriteOptions& options = {});
  /// It refuses values that are not finite. An MRC file's label names its `role` in the set.
  [[nodiscard]] io::Writer start_image(const Path& path, const io::ImageInfo& info,
                                       const io::WriteOptions& options = {}, std::string_view role = {});
  [[nodiscard]] io::Writer start_in_memory(const io::ImageInfo& info);
  void keep(const std::string& name, const Array& result) { report_.arrays[name] = result; }
  void keep(const std::string& name, const std::vector<io::StarBlock>& result) {
    report_.tables[name] = result;
  }
  /// The output's name, for a summary.
  [[nodiscard]] std::string output_text() const { return output.empty() ? "the result" : output.string(); }

  void start_plot();
  [[nodiscard]] bool plots() const { return plot_file_ != nullptr; }
  void plot(const std::string& svg) const;
  void plot(const Figure& figure) const {
    if (plots()) plot(figure.svg());
  }

  void show(std::string_view activity, double fraction) const {
    if (progress_) progress_(activity, fraction);
  }
  [[nodiscard]] ProgressCallback progress(std::string_view activity) const;
  /// Passes a warning on, once.
  void warn(const std::string& message);
  /// Gives those so far, and forgets them.
  std::set<std::string> take_warnings();
  [[nodiscard]] double seconds() const { return seconds_since(start_); }
  /// Makes all outputs appear. Adds the settings that `results` does not have, and the warnings.
  Report finish(Json results, std::string summary);

  Execution execution;
  Path output;
  Path plot_path;
  io::OutputSet outputs{false, [this](const std::string& message) { warn(message); }};
  /// The channels that `open_chosen` last picked, if any, and how many there were.
  std::vector<std::int64_t> picked_channels;
  std::int64_t offered_channels = 0;
  bool takes_complex = false;  ///< Else `open` refuses complex images.

 private:
  Job(const Execution& given, OptionTable table, StageCallback progress);

  void take_role(const ClusterRole& role);

  /// A table takes the values that it finds as the defaults.
  template <class Options>
  static OptionTable table_with_defaults(Options& options) {
    Options given = std::exchange(options, {});
    OptionTable table = OptionTable::of(options);
    options = std::move(given);
    return table;
  }

  Clock::time_point start_ = Clock::now();
  OptionTable table_;
  StageCallback progress_;
  WarningCallback warning_;
  const io::File* plot_file_ = nullptr;
  std::mutex warnings_mutex_;
  std::set<std::string> warnings_;
  Report report_;
  std::shared_ptr<StoredParts> parts_;
};

/// A text file among a job's outputs. With no path it is dropped.
class TextOutput {
 public:
  TextOutput(Job& job, const Path& path) : file_(path.empty() ? nullptr : &job.outputs.add_file(path)) {}

  void write(const std::string& text) const {
    if (file_ != nullptr) file_->write(text);
  }

 private:
  const io::File* file_;
};

}  // namespace wavefold::workflows
