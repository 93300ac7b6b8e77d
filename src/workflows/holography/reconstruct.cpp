#include <algorithm>

#include "io/whole_images.hpp"
#include "workflows/holography/output.hpp"
#include "workflows/holography/plot.hpp"
#include "workflows/holography/recording.hpp"

namespace wavefold::workflows::holo {
namespace {

void check_usage(Job& job, const ReconstructOptions& options) {
  require_usage(options.flatten_mask.empty() || !options.border,
                "`flatten_mask` takes the place of `border`");
  require_usage(!io::is_picture_file(job.output) && !io::is_hologram_file(job.output),
                "`output` needs a format with two real channels: .tif or .npy");
}

HoloOutput::Layout layout_of(const holography::Setting& setting, std::int64_t frames,
                             const HoloInput& input) {
  HoloOutput::Layout layout{.shape = {2, setting.shape[0], setting.shape[1]},
                            .axes = "CYX",
                            .dtype = dtype_for(holography::Form::real, input.dtype()),
                            .pitch = setting.pitch,
                            .channel_names = {"amplitude", "phase"},
                            .frame_interval = input.frame_interval(),
                            .may_have_gaps = true};
  if (frames > 1) {
    layout.shape.insert(layout.shape.begin(), frames);
    layout.axes = "TCYX";
  }
  return layout;
}

/// A further line, if the depth moved or the phase had flaws.
std::string series_text(const holography::Series& series, std::int64_t residues,
                        const holography::ReconstructOptions& method) {
  const auto [nearest, farthest] = std::ranges::minmax(series.depths);
  std::string text = nearest == farthest ? ""
                                         : formatted("\nframes    their depths run from {} to {}",
                                                     length_text(nearest), length_text(farthest));
  if (residues > 0)
    text += formatted("\nphase     {}, unwrapped by the method {}", counted(residues, "residue"),
                      holography::kUnwrapMethods.name(method.unwrap_method));
  return text;
}

Report reconstruct_frames(Job& job, const HoloInput& input, const Recording& recording, bool first_frame,
                          const holography::ReconstructOptions& method) {
  const bool is_joined = !method.heights.empty();
  const std::int64_t results = first_frame || is_joined ? 1 : recording.count();
  holography::FrameStream stream = recording.stream(
      is_joined ? recording.count()
                : std::max(results, std::min<std::int64_t>(method.moving_background, recording.count())));
  holography::Reconstructor plan(stream, method, job.execution, job.progress("focusing"));
  holography::Setting setting = plan.setting();
  HoloOutput output(job, job.output, layout_of(setting, results, input));
  HoloFigure figure{.title = input.name().filename(),
                    .amplitude = {},
                    .is_wrapped = !setting.is_unwrapped,
                    .pitch = setting.pitch,
                    .metric = search_name(method.focus)};
  stream.write = [&](std::int64_t first, const holography::Reconstruction& part) {
    if (first >= results) return;
    output.write(2 * first, part.amplitude, 2);
    output.write(2 * first + 1, part.phase, 2);
    if (first > 0) return;
    figure.amplitude = part.amplitude;
    figure.phase = part.phase;
  };
  holography::Series series;
  const std::int64_t residues = plan.run(stream, job.progress("reconstructing"), &series);
  output.commit();
  if (!is_joined) series.depths.resize(results);
  std::vector<std::string> verdicts(series.depths.size());
  std::ranges::transform(std::span(series.verdicts).first(verdicts.size()), verdicts.begin(),
                         [](holography::Verdict own) { return holography::kVerdicts.name(own); });
  figure.focus = setting.focus = series.focus;
  if (job.plots()) {
    figure.add_spectrum(recording.read(0, 1), setting);
    job.plot(figure.svg());
  }

  Json report = output.json();
  report.update(json_of(setting));
  report.update(recording.json());
  report.update(input.json());
  report.update({{"frames", recording.count()},
                 {"unwrapped", setting.is_unwrapped},
                 {"residues", residues},
                 {"unmeasured_pixels", series.unmeasured},
                 {"frame_depths", series.depths},
                 {"frame_verdicts", verdicts},
                 {"seconds", job.seconds()}});
  const std::string done =
      job.output.empty() && job.plots() ? formatted("Drew {}", job.plot_path) : output.summary();
  return job.finish(report,
                    formatted("{} in {}\n{}{}\n{}", done, duration_text(job.seconds()), setting_text(setting),
                              series_text(series, residues, method), input.sampling_text()));
}

}  // namespace

Report reconstruct(const std::vector<Input>& frames, const ReconstructOptions& options,
                   const Execution& execution, const StageCallback& progress) {
  ReconstructOptions own = options;
  Job job(own, execution, progress);
  check_usage(job, options);
  HoloInput input(job, frames, options.files, options.method.optics);
  holography::ReconstructOptions method = options.method;
  method.optics = input.optics();
  const Recording recording(job, input, options.recording, method);
  std::optional<Array> mask;
  if (!options.flatten_mask.empty()) mask = job.open(options.flatten_mask)->read();
  if (options.flatten) method.flatten = {*options.flatten, mask, options.border};
  job.start_plot();
  HoloOutput::check(job, job.output);
  return with_context(input.name(),
                      [&] { return reconstruct_frames(job, input, recording, options.first_frame, method); });
}

}  // namespace wavefold::workflows::holo
