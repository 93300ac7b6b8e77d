#pragma once

#include <functional>

#include "workflows/deconvolution/output_stack.hpp"

namespace wavefold::workflows {

/// Turns a volume into its result.
using VolumeWork = std::function<void(io::VolumeIndex, const ArrayView& volume, const OutputView& out,
                                      const ProgressCallback&)>;

/// Gives a result another shape on its way out.
struct Reshape {
  io::ImageInfo output;
  double bytes_per_volume;  ///< What it takes for a whole volume.
  std::function<void(const Shape& origin, const ArrayView& part, const Sink& sink)> apply;
};

/// What a workflow does to each volume. It has `plan`, `stream`, or both.
struct Method {
  std::string activity;
  /// Makes a channel's plan for volumes in memory. If it gives none, they are streamed.
  std::function<VolumeWork(std::int64_t channel, const Execution&)> plan{};
  std::function<void(io::VolumeIndex, const Source&, const Sink&, const Execution&, const ProgressCallback&)>
      stream{};
  std::function<void()> prepare{};          ///< It is called once the outputs have started.
  std::function<void(Figure&)> annotate{};  ///< Adds to the plot, which has a row for each channel.
  /// On a cluster: what a worker has found in its last volume, and how the other processes learn that.
  std::function<std::string()> notes{};
  std::function<void(io::VolumeIndex, std::string_view notes)> take_notes{};
  /// It takes far longer than reading, and streaming is its last resort.
  bool is_slow = false;
  bool streams_if_short = false;  ///< If a volume's work runs out of memory.
  bool allows_non_finite = false;
  /// Several of its plans may work at once, each in a thread, on a long series of small volumes.
  bool takes_lanes = false;
  /// There will probably be a plan, so a small first volume is read while it is made.
  bool reads_ahead = true;
  std::vector<std::int64_t> copied_channels{};  ///< They pass through as they are.
  std::optional<Reshape> reshape{};
};

/// Puts every channel and time point of an image through a method and into the output. The next volume is
/// read and the last one written meanwhile.
class Series {
 public:
  /// Opens the image.
  Series(Job& job, const Input& image, const ImageOptions& options, const Storage& storage);

  [[nodiscard]] const io::ImageInfo& info() const { return info_; }
  [[nodiscard]] Source source(io::VolumeIndex volume) const;
  /// For messages.
  [[nodiscard]] std::string name_of(io::VolumeIndex volume, bool with_time = true) const;
  /// For the output.
  void correct_optics(std::vector<io::ChannelOptics> optics) { info_.optics = std::move(optics); }
  /// A method says how it has run, for the report.
  void note_plan(PlanInfo plan) { plan_ = std::move(plan); }
  [[nodiscard]] const PlanInfo& plan() const { return plan_; }
  /// Returns the start of the report.
  Json run(const Method& method);

 private:
  class Run;
  class SharedRun;

  /// With a row for each channel that is drawn.
  [[nodiscard]] Figure blank_figure(const Method& method) const;
  /// Beside so many volumes and their results. There is none if the channel must stream.
  [[nodiscard]] VolumeWork plan_in_memory(const Method& method, std::int64_t channel,
                                          std::int64_t volumes) const;
  Figure run_shared(const Method& method, Sharing& sharing);

  Job& job_;
  Path path_;
  OutputStack output_;
  std::shared_ptr<const io::Reader> reader_;
  io::ImageInfo info_;
  PlanInfo plan_;
};

}  // namespace wavefold::workflows
