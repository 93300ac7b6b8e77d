#pragma once

#include <functional>

#include "cli/output_stack.hpp"

namespace wavefold::cli {

/// Turns a volume into its result.
using VolumeWork =
    std::function<void(const ArrayView& volume, const OutputView& out, const ProgressCallback&)>;

/// Gives a result another shape on its way out.
struct Reshape {
  io::ImageInfo output;
  double bytes_per_volume;  ///< What it takes for a whole volume.
  std::function<void(const Shape& origin, const ArrayView& part, const Sink& sink)> apply;
};

/// What a command does to each volume. It has `plan`, `stream`, or both.
struct Method {
  std::string activity;
  /// Makes a channel's plan for volumes in memory. If it throws a `MemoryError`, they are streamed.
  std::function<VolumeWork(std::int64_t channel, const Execution&)> plan{};
  std::function<void(std::int64_t channel, const Source&, const Sink&, const ProgressCallback&)> stream{};
  /// It takes far longer than reading, and streaming is its last resort.
  bool is_slow = false;
  std::optional<Reshape> reshape{};
};

/// Puts every channel and time point of an image through a method and into the output. The next volume is
/// read and the last one written meanwhile.
class Series {
 public:
  /// Declares the image and the output.
  Series(Job& job, Arguments& arguments);
  void declare_storage(Arguments& arguments) { output_.declare(arguments); }

  /// Opens the image, and says what it is.
  const io::ImageInfo& open();
  /// Returns the start of the report.
  Json run(const Method& method);

 private:
  class Run;

  Job& job_;
  Path path_;
  OutputStack output_;
  std::unique_ptr<io::Reader> reader_;
  io::ImageInfo info_;
};

}  // namespace wavefold::cli
